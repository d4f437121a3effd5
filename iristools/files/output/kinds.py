"""Telling our own outputs by their first bytes, so that each replaces only its like."""

import re
from pathlib import Path

# A comment in each of our pictures, which tells it from a photograph.
MARKS = {"a picture": "iristools picture", "a contact sheet": "iristools contact sheet"}
PICTURE = rb"(\x89PNG|\xff\xd8|\xff\x4f|\0\0\0\x0cjP|BM|P[56]|GIF8|RIFF|II\*)"
HEAD = 4096  # bytes that are looked at


def _archive(kind: str) -> bytes:
    """An NPZ file starts with its header, which NumPy stores as UTF-32."""
    return rb"PK\x03\x04.*" + re.escape(f'"kind": "{kind}"'.encode("utf-32-le"))


SIGNATURES = {
    "templates": _archive("templates"),
    "a model": _archive("model"),
    "scores": _archive("scores")
    + rb"|probe,reference,probe_eye,reference_eye,distance,rotation,bits[,\n]"
    + rb"|((-?1 )?(-?\d+\.\d+|NaN)\n)+[-\d. Na]*\Z",  # as written for bob and pyeer
    "a report": rb"([^\n]*\n)?(EER|rank 1|FPIR|searches with a mate)  +\d"
    + rb'|[\[\s]*{\s*"name": [^\n]*\s*"(eer|mated_searches)": ',
    "a table of quality": rb"(path,eye,status|samples,failed),[a-z_,]+\n",
    "a list of samples": rb"path,eye,subject,sequence,capture,status,reason,",
    "a list of pairs": rb"probe,reference,probe_eye,reference_eye,distance,kind,",
    "a plot": rb"(\x89PNG|<\?xml|%PDF).*Matplotlib v",
    **{kind: PICTURE + b".*" + mark.encode() for kind, mark in MARKS.items()},
}


def holds(path: Path, kind: str) -> bool:
    """Whether a file is of a kind in SIGNATURES, or is empty, as `mktemp` leaves it."""
    with path.open("rb") as file:
        head = file.read(HEAD)
        if head.startswith((b"%PDF", b"RIFF", b"BM")):  # which name their maker near the end
            file.seek(max(path.stat().st_size - 16 * HEAD, HEAD))
            head += file.read()
    return not head or re.match(SIGNATURES[kind], head, re.DOTALL) is not None
