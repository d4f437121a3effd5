"""Video files, frame by frame."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from iristools import limits
from iristools.errors import IrisError, UnreadableError

CONTAINERS = "mov,mp4,avi,matroska,webm"  # others, such as playlists, can name further files and hosts


def read_frames(path: Path) -> Iterator[np.ndarray]:
    """The upright grey frames. A damaged or truncated file raises, at the latest after its last frame."""
    import av

    count = 0
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container,
        ):
            if not container.streams.video:
                raise UnreadableError("it holds no video")
            stream = container.streams.video[0]
            limits.check_pixels((stream.height, stream.width))
            stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(limits.PIXELS)}
            stream.thread_count = 1
            packets, end = 0, 0.0
            for packet in container.demux():
                end = max(end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
                if packet.stream is not stream:
                    continue
                packets += packet.size > 0
                if max(packets, stream.frames) > limits.FRAMES:
                    raise UnreadableError(f"over the limit of {limits.FRAMES:,} frames")
                if packet.is_corrupt:
                    raise UnreadableError("the video is damaged")
                for frame in stream.decode(packet):
                    count += 1
                    yield np.rot90(frame.to_ndarray(format="gray"), round(frame.rotation / 90)).copy()
            length = stream.frames / stream.average_rate if stream.frames and stream.average_rate else 0
            stated = max(float(length), (container.duration or 0) / av.time_base)
            if not count or (not 0 < stream.frames <= packets and end < 0.98 * stated - 0.1):
                raise UnreadableError(f"the video is cut short, after {count} frames")
    except (av.FFmpegError, OSError) as error:
        raise UnreadableError(f"damaged video: {error.strerror}") from None
    except IrisError as error:
        raise UnreadableError(str(error)) from None
