"""Video files, frame by frame, as a player would show them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from iristools import limits
from iristools.errors import IrisError, UnreadableError
from iristools.files.images import regular_size
from iristools.files.pixels import depth_in_use, eight_bits, upright
from iristools.resize import resize

CONTAINERS = "mov,mp4,avi,matroska,webm"  # others, such as playlists, can name further files and hosts
# The EXIF orientation for the signs of a display matrix's upper left corner.
DISPLAYS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4}
DISPLAYS |= {(0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}


class VideoFrame(NamedTuple):
    stream: int  # counted among the file's video streams
    number: int  # counted within its stream
    pixels: np.ndarray | None  # grey uint8; None if the frame is damaged


def read_frames(path: Path) -> Iterator[VideoFrame]:
    """The frames of every video stream. A file that is cut short raises, after the frames that it has."""
    import av

    try:
        regular_size(path)
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container:
            films = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            decoders = {stream.index: _Decoder(stream, number) for number, stream in enumerate(films)}
            if not decoders:
                raise UnreadableError("it holds no video")
            end = 0.0
            for packet in container.demux():
                end = max(end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
                if decoder := decoders.get(packet.stream.index):
                    yield from decoder.frames(packet)
            decoded, seconds = sum(d.decoded for d in decoders.values()), (container.duration or 0) / av.time_base
            if not decoded or any(decoder.is_cut_short(end, seconds) for decoder in decoders.values()):
                raise UnreadableError(f"the video is cut short, after {decoded} frames")
    except (av.FFmpegError, OSError) as error:
        raise UnreadableError(f"damaged video: {error.strerror}") from None
    except IrisError as error:
        raise UnreadableError(str(error)) from None


class _Decoder:
    def __init__(self, stream: Any, number: int) -> None:
        limits.check_pixels((stream.height, stream.width))
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(limits.PIXELS)}
        stream.thread_count = 1
        self.stream, self.number = stream, number
        self.packets = self.given = self.decoded = 0
        self.broken = False  # frames build on a damaged one until the next key frame
        self.depth = 8  # it only grows, so that a dark frame is not taken for a shallower one

    def frames(self, packet: Any) -> Iterator[VideoFrame]:
        self.packets += packet.size > 0
        if max(self.packets, self.stream.frames) > limits.FRAMES:
            raise UnreadableError(f"over the limit of {limits.FRAMES:,} frames")
        for frame in self._decoded(packet):
            pixels = None if frame is None or frame.is_corrupt else self._shown(frame)
            yield VideoFrame(self.number, self.given, pixels)
            self.given, self.decoded = self.given + 1, self.decoded + (pixels is not None)

    def is_cut_short(self, end: float, seconds: float) -> bool:
        """Given where the file's packets end, and how long it says that it is."""
        frames, rate = self.stream.frames, self.stream.average_rate
        stated = max(float(frames / rate) if frames and rate else 0, seconds)
        return not 0 < frames <= self.packets and end < 0.98 * stated - 0.1

    def _decoded(self, packet: Any) -> list[Any]:
        """The frames that a packet completes, with None for one that is lost."""
        import av

        if self.broken and not packet.is_keyframe:
            return [None] * (packet.size > 0)
        with suppress(av.FFmpegError):
            if not packet.is_corrupt:
                self.broken = False
                return list(self.stream.decode(packet))
        waiting = []
        with suppress(av.FFmpegError):
            waiting = self.stream.decode(None)
        self.stream.codec_context.flush_buffers()
        self.broken = True
        return [*waiting, None]

    def _shown(self, frame: Any) -> np.ndarray:
        if frame.format.components[0].bits == 16:
            deep = frame.to_ndarray(format="gray16le")
            self.depth = max(self.depth, depth_in_use(deep))
            pixels = eight_bits(deep, self.depth)
        else:
            pixels = frame.to_ndarray(format="gray")
        if (aspect := float(self.stream.sample_aspect_ratio or 1)) != 1:  # the shorter side of a pixel is kept
            pixels = resize(pixels, (round(frame.height / min(aspect, 1)), round(frame.width * max(aspect, 1))))
        matrix = frame.side_data.get("DISPLAYMATRIX")
        corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]] / (1 << 16) if matrix else np.zeros(4)
        return upright(pixels, DISPLAYS.get(tuple(np.sign(corner.round(2)).astype(int).tolist()), 1))
