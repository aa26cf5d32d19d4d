"""How the engine's kernels are compiled.

Kernels allocate nothing, so numba's reference counting is off: it would double the time to
compile, and threads would fight over the counts of the arrays that they share.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)


def kernel(function: Function) -> Function:
    """Called from Python, without the GIL. Always pass the same types: each set compiles anew."""
    compiled = njit(nogil=True, cache=True, **_OPTIONS)(function)
    # numba watches only the kernel's own file, and would keep old code from the files it calls.
    compiled._cache._cache_file._source_stamp = _SOURCES.digest()
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Called only by kernels."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Called only by kernels, and too short to pay for a call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
