"""The first start, before the kernels are compiled.

Compiling takes many times as long as clustering a small table. So another process fills the disk
cache, and until it is done small jobs run without the compiler. Kernels that are plain loops run as
Python. In place of those that work on vectors, callers use the NumPy of `reference.py`, and the
loop of `iteration.py`. Both ways give the same clusters, because rounding never settles a tie.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numpy as np

from kmeans_core.engine.kernels.compiling import Function, folders, stamp
from kmeans_core.progress import Progress, silent

SMALL = 5_000_000  # rows × columns × centres: NumPy holds that many differences at once
POLL_SECONDS = 0.1
SILENCE_SECONDS = 5  # A compiling process that gives no sign of life for so long has ended.
PROGRAM = """
from kmeans_core.engine import api, warming
warming.compile_for_others(api.run_every_kernel)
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
        """False if there is nothing to wait for. Any missing kernel then compiles when called."""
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
    """Whether a job of this size is to do without its kernel. A large job waits for it."""
    if _compiler.done:
        return False
    if work > SMALL:
        wait_for_compiler(progress)
    return is_compiling()


def runnable(kernel: Function, work: int) -> Function:
    """A kernel of plain loops, or meanwhile its source as Python."""
    if not runs_uncompiled(work):
        return kernel
    # A memoryview is indexed twice as fast as an array.
    return cast(Function, lambda *given: _as_python(kernel)(*map(_as_view, given)))


def _as_view(value: Any) -> Any:
    return value.data if isinstance(value, np.ndarray) else value


@cache
def _as_python(compiled: Any) -> Callable[..., Any]:
    """The function that numba was given, calling others of its kind as Python too."""
    source = compiled.py_func
    used = {name: source.__globals__.get(name) for name in source.__code__.co_names}
    called = {name: _as_python(value) for name, value in used.items() if hasattr(value, "py_func")}
    return FunctionType(source.__code__, source.__globals__ | called)


def compile_for_others(run_every_kernel: Callable[[], None]) -> None:
    """What the compiling process does."""

    def give_signs_of_life() -> None:
        while _mark("busy"):
            time.sleep(1)

    _compiler.done = True
    if hasattr(os, "nice"):
        os.nice(10)  # The first plot matters more.
    threading.Thread(target=give_signs_of_life, daemon=True).start()
    run_every_kernel()
    _mark("done")


def _markers(state: str) -> list[Path]:
    return [folder / f"{stamp()}.{state}" for folder in folders()]


def _mark(state: str) -> bool:
    """Touch that file in each folder of the cache. False if none can be written."""
    written = False
    for marker in _markers(state):
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            written = True
    return written
