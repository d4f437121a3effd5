"""Telling our own outputs by their first bytes, so that each replaces only its like."""

import re
from pathlib import Path

SHEET_MARK = "iristools contact sheet"  # a comment in the file, which tells it from a photograph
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
    "a report": rb"([^\n]*\n)?EER  +[-\d.e]+%|[\[\s]*{\s*\"name\": [^\n]*\s*\"eer\": ",
    "a table of quality": rb"(path,eye,status|samples,failed),[a-z_,]+\n",
    "a plot": rb"(\x89PNG|<\?xml|%PDF).*Matplotlib v",
    "a contact sheet": rb"(\x89PNG|\xff\xd8).*" + SHEET_MARK.encode(),
}


def holds(path: Path, kind: str) -> bool:
    """Whether a file is of a kind in SIGNATURES, or is empty, as `mktemp` leaves it."""
    with path.open("rb") as file:
        head = file.read(HEAD)
        if head.startswith(b"%PDF"):  # which names its maker near the end
            file.seek(max(path.stat().st_size - 16 * HEAD, HEAD))
            head += file.read()
    return not head or re.match(SIGNATURES[kind], head, re.DOTALL) is not None
