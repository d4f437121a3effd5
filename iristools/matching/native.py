"""Compiled loops that start at once.

Importing numba, even to read its own cache, takes longer than all the rest of a verification. So its machine code is
kept here, and later runs load that with llvmlite alone.
"""

import ctypes
import hashlib
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from iristools.caches import cache_folder
from iristools.matching.processor import processor

SOURCES = ("native.py", "loops.py", "lanes.py", "processor.py")
ENTRY = "entry"
_loading = Lock()


def run(loop: str, planes: int, *arguments: np.ndarray | int) -> None:
    """Call the function that `loops.<loop>(planes)` gives, with C-contiguous arrays as pointers."""
    kinds = tuple(a.dtype.name if isinstance(a, np.ndarray) else "" for a in arguments)
    with _loading:
        function, _ = _loaded(loop, planes, kinds)
    function(*(a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments))


@cache
def _loaded(loop: str, planes: int, kinds: tuple[str, ...]) -> tuple[Callable[..., None], Any]:
    """The function, and the engine that holds its code."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(*processor(), opt=3, jit=True)
    sources = [Path(__file__).with_name(name).read_text(encoding="utf-8") for name in SOURCES]
    about = loop, planes, kinds, processor(), llvmlite.__version__, sources
    code = _kept(hashlib.sha256(repr(about).encode()).hexdigest(), lambda: _compiled(loop, planes, kinds, machine))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * len(kinds))(engine.get_function_address(ENTRY)), engine


def _kept(name: str, make: Callable[[], bytes]) -> bytes:
    """From the cache, where a checksum comes first: damaged machine code would crash, or count wrongly."""
    with suppress(OSError, RuntimeError):
        content = (cache_folder() / "loops" / name).read_bytes()
        if hashlib.sha256(content[32:]).digest() == content[:32]:
            return content[32:]
    code = make()
    with suppress(OSError, RuntimeError):  # with no cache to write in, each run compiles
        (folder := cache_folder() / "loops").mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(hashlib.sha256(code).digest() + code)
        Path(file.name).replace(folder / name)
    return code


def _compiled(loop: str, planes: int, kinds: tuple[str, ...], machine: Any) -> bytes:
    import numba

    from iristools.matching import loops

    types = [numba.types.CPointer(numba.from_dtype(np.dtype(kind))) if kind else numba.intp for kind in kinds]
    function = numba.cfunc(numba.void(*types), **loops.SELF_CONTAINED)(getattr(loops, loop)(planes))
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = ENTRY
    return machine.emit_object(module)
