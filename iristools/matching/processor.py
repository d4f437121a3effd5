"""What the compiled loops are made for."""

import os
from functools import cache

from llvmlite import binding as llvm

LANES = 16  # references that the loops take at a time
GROUP = 8  # words that they may take at a time


@cache
def processor() -> tuple[str, str]:
    """The name and the features to compile for, which numba's own variables may set."""
    name, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return os.environ.get("NUMBA_CPU_NAME", name), os.environ.get("NUMBA_CPU_FEATURES", features)
