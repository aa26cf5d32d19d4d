"""How the engine's kernels are compiled, and kept on disk.

Kernels allocate nothing, so numba's reference counting is off: it would double the time to
compile, and threads would fight over the counts of the arrays that they share.

The cache is our own. numba's raises on a damaged file, a full disk or no writable folder. It also
watches only a kernel's own file, so it would keep old code from the files that the kernel calls.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from llvmlite import binding
from numba import njit
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from kmeans_core.engine.kernels.lanes import LANES

HERE = Path(__file__).parent
SEAL = 32  # bytes: a file starts with the SHA-256 of the rest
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


def folders() -> list[Path]:
    """Beside the package for as long as it is installed, and where other installs find it."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(named)]
    usual = HERE / "__pycache__", Path(user_cache_dir("kmeans-workbench", False))
    return [folder for folder in usual if folder.is_absolute()]  # A user may have no home.


@cache
def stamp() -> str:
    """Of all that the compiled code depends on: the source, the tools and the processor."""
    sources = [path.read_bytes() for path in sorted(HERE.glob("*.py"))]
    tools = sys.version, numba.__version__, llvmlite.__version__
    target = binding.get_host_cpu_name(), LANES
    return sha256(b"".join(sources) + repr((tools, target)).encode()).hexdigest()[:24]


class KernelCache:
    """Stands in for numba's: its dispatcher calls these two methods around each compilation.

    A file that cannot be read, trusted or written only costs time.
    """

    cache_path = None  # which the dispatcher's statistics show

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike numba, without importing the whole compiler, which takes longer than loading."""
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                if stored[:SEAL] == sha256(stored[SEAL:]).digest():
                    return CompileResult._rebuild(context, *pickle.loads(stored[SEAL:]))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        body = dumps(compiled._reduce())
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(sha256(body).digest() + body)

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        key = repr((stamp(), codegen.magic_tuple(), [*map(str, signature)]))
        name = f"{self._function.__name__}-{sha256(key.encode()).hexdigest()[:24]}.nbc"
        return [folder / name for folder in folders()]
