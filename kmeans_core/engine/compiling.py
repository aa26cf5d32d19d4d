"""How the engine's kernels are compiled.

Kernels allocate nothing, so numba's reference counting is off: it would double the time to
compile, and threads would fight over the counts of the arrays that they share.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only the kernel's own file, and would keep old code from the files it calls.
        self._cache_file._source_stamp = _SOURCES.digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first importing numba's whole compiler, which takes longer than the loading."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Called from Python, without the GIL. Always pass the same types: each set compiles anew."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Called only by kernels."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Called only by kernels, and too short to pay for a call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
