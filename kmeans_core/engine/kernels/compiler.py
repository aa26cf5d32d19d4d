"""How the engine's kernels are compiled and kept on disk, and what runs before they are ready.

Kernels allocate nothing, so numba's reference counting is off: it would double the time to
compile, and threads would contend for the counts of the arrays that they share.

The cache is our own. numba's raises on a damaged file, a full disk or no writable folder. It also
watches only a kernel's own file, so it would keep old code from the files that the kernel calls.

Compiling takes many times as long as clustering a small table. So on the first start another
process fills the cache, and until it is done small jobs run without the compiler. Kernels that are
plain loops run as Python. In place of those that work on vectors, callers use the NumPy of
`reference.py` and the loop of `iteration.py`. Both ways give the same clusters, because rounding
never settles a tie.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba import njit
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from kmeans_core.engine.kernels.lanes import LANES
from kmeans_core.progress import Progress, silent

HERE = Path(__file__).parent
CHECKSUM = 32  # bytes: a file starts with the SHA-256 of the rest
Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: object) -> Function:
    """Compile for calls from Python, without the GIL. Each set of argument types compiles anew."""
    compiled = njit(nogil=True, **_OPTIONS, **options)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def reordering_kernel(function: Function) -> Function:
    """A kernel whose additions may be reordered, so that the compiler can vectorise them."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def subroutine(function: Function) -> Function:
    """Compile for calls from kernels only."""
    return cast(Function, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A `subroutine` that is inlined, as it is too short to be worth a call."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def folders() -> list[Path]:
    """The cache's folders: one beside the package, and the user's, which other installs share."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(named)]
    usual = HERE / "__pycache__", Path(user_cache_dir("kmeans-workbench", False))
    return [folder for folder in usual if folder.is_absolute()]  # A user may have no home.


@cache
def stamp() -> str:
    """A hash of all that the compiled code depends on: the source, the tools and the processor."""
    sources = [path.read_bytes() for path in sorted(HERE.glob("*.py"))]
    tools = sys.version, numba.__version__, llvmlite.__version__
    target = binding.get_host_cpu_name(), LANES
    return sha256(b"".join(sources) + repr((tools, target)).encode()).hexdigest()[:24]


class KernelCache:
    """Replaces numba's cache. The dispatcher loads before it compiles, and saves afterwards.

    A file that cannot be read, trusted or written only costs time.
    """

    cache_path = None  # read by the dispatcher's statistics

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a kernel. Unlike numba, this does not import the compiler, which takes longer."""
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError):
                stored = path.read_bytes()
                if stored[:CHECKSUM] == sha256(stored[CHECKSUM:]).digest():
                    return CompileResult._rebuild(context, *pickle.loads(stored[CHECKSUM:]))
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


SMALL = 5_000_000  # the most rows × columns × centres to run uncompiled, as NumPy holds them all
POLL_SECONDS = 0.1
SILENCE_SECONDS = 5  # A compiling process that gives no heartbeat for this long has ended.
PROGRAM = """
from kmeans_core.engine import api, kernels
kernels.compiler.compile_for_others(api.run_every_kernel)
"""


class _Compiler:
    """The process that compiles, whether this one started it or another did."""

    def __init__(self) -> None:
        self.done = False
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._next_look = threading.Lock(), 0.0

    def is_busy(self) -> bool:
        if not self.done and time.monotonic() >= self._next_look:
            with self._lock:
                self.done = self.done or not self._find_or_start()
                self._next_look = time.monotonic() + POLL_SECONDS
        return not self.done

    def _find_or_start(self) -> bool:
        """Whether a process is compiling. If none can, a missing kernel compiles when called."""
        if any(map(os.path.exists, _markers("done"))):
            return False
        if self._process is not None:
            return self._process.poll() is None
        for marker in _markers("busy"):
            with suppress(OSError):
                if abs(time.time() - marker.stat().st_mtime) < SILENCE_SECONDS:
                    return True
        if sys.executable and _mark("busy"):
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", PROGRAM],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
        return self._process is not None


_compiler = _Compiler()


def is_compiling() -> bool:
    """Whether another process is still compiling the kernels. Starts one if none has."""
    return _compiler.is_busy()


def wait_for_compiler(progress: Progress = silent) -> None:
    while is_compiling():
        progress(0.0)
        time.sleep(POLL_SECONDS)


def runs_uncompiled(work: int, progress: Progress = silent) -> bool:
    """Whether a job of this size must run without its kernel. A large job waits for the kernel."""
    if _compiler.done:
        return False
    if work > SMALL:
        wait_for_compiler(progress)
    return is_compiling()


def kernel_or_python(kernel: Function, work: int) -> Function:
    """The kernel, which must be of plain loops, or its Python source until it is compiled."""
    if not runs_uncompiled(work):
        return kernel
    # A memoryview is indexed twice as fast as an array.
    return cast(Function, lambda *given: _as_python(kernel)(*map(_as_view, given)))


def _as_view(value: Any) -> Any:
    return value.data if isinstance(value, np.ndarray) else value


@cache
def _as_python(compiled: Any) -> Callable[..., Any]:
    """The function that numba was given, with the kernels that it calls replaced by Python too."""
    source = compiled.py_func
    used = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    called = {name: _as_python(value) for name, value in used.items() if hasattr(value, "py_func")}
    return FunctionType(source.__code__, source.__globals__ | called)


def compile_for_others(run_every_kernel: Callable[[], None]) -> None:
    """Fill the cache, as the compiling process. Marker files show other processes its progress."""

    def heartbeat() -> None:
        while _mark("busy"):
            time.sleep(1)

    _compiler.done = True
    if hasattr(os, "nice"):
        os.nice(10)  # The first plot matters more.
    threading.Thread(target=heartbeat, daemon=True).start()
    run_every_kernel()
    _mark("done")


def _markers(state: str) -> list[Path]:
    return [folder / f"{stamp()}.{state}" for folder in folders()]


def _mark(state: str) -> bool:
    """Touch the marker file of this state in each of the cache's folders. False if none can be."""
    written = False
    for marker in _markers(state):
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            written = True
    return written
