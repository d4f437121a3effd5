"""What a video codec does to frames."""

import io
from collections.abc import Sequence

import numpy as np

# For each codec: FFmpeg's encoder, the pixel format that cameras give it, and the options that set its quantiser.
CODECS = {
    "h264": ("libx264", "yuv420p", ("crf",)),
    "mpeg4": ("mpeg4", "yuv420p", ("qmin", "qmax")),
    "mjpeg": ("mjpeg", "yuvj420p", ("qmin", "qmax")),
}


def through_codec(frames: Sequence[np.ndarray], codec: str, quantizer: int) -> list[np.ndarray]:
    """Grey uint8 frames of one shape, encoded as a clip and decoded again.

    `quantizer` is the constant rate factor for `h264` (1 to 51), and FFmpeg's qscale for the others (1 to 31).
    """
    import av

    encoder, pixel_format, options = CODECS[codec]
    (rows, columns), clip = frames[0].shape, io.BytesIO()
    with av.open(clip, "w", format="matroska") as container:
        settings = dict.fromkeys(options, str(quantizer)) | {"threads": "1"}
        stream = container.add_stream(encoder, rate=30, options=settings)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width, stream.pix_fmt = rows + rows % 2, columns + columns % 2, pixel_format
        for frame in frames:
            even = np.pad(frame, ((0, rows % 2), (0, columns % 2)), "edge")  # as the colour planes need
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "gray")))
        container.mux(stream.encode())
    with av.open(io.BytesIO(clip.getvalue()), "r") as container:
        return [frame.to_ndarray(format="gray")[:rows, :columns] for frame in container.decode(video=0)]
