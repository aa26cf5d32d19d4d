"""How the engine's kernels are compiled.

Kernels allocate nothing, so numba's reference counting is off: it would double the time to
compile, and threads would fight over the counts of the arrays that they share.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from kmeans_core.engine.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: object) -> Function:
    """Called from Python, without the GIL. Always pass the same types: each set compiles anew."""
    compiled = njit(nogil=True, **_OPTIONS, **options)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def reordering_kernel(function: Function) -> Function:
    """A kernel whose additions may be reordered, so that the compiler makes many at once."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def subroutine(function: Function) -> Function:
    """Called only by kernels."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Called only by kernels, and too short to pay for a call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
