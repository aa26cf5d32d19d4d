"""Compiled kernels on disk. A file that cannot be read, trusted or written only costs time.

numba's own cache raises on a damaged file, a full disk or no writable folder. It also watches
only a kernel's own file, so it would keep old code from the files that the kernel calls.
"""

import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from kmeans_core.engine.kernels.lanes import LANES

HERE = Path(__file__).parent
SEAL = 32  # bytes: a file starts with the SHA-256 of the rest


def folders() -> list[Path]:
    """Beside the package for as long as it is installed, and where other installs find it."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(named)]
    found = HERE / "__pycache__", Path(user_cache_dir("kmeans-workbench", False))
    return [folder for folder in found if folder.is_absolute()]  # A user may have no home.


@cache
def _stamp(own: Path) -> str:
    """Of all the code that a kernel in this file can call."""
    sources = [*sorted(HERE.glob("*.py")), own]
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


class KernelCache:
    """Stands in for numba's: its dispatcher calls these two methods around each compilation."""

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
        tools = sys.version, numba.__version__, llvmlite.__version__
        source = _stamp(Path(inspect.getfile(self._function)))
        key = repr((source, tools, codegen.magic_tuple(), LANES, [*map(str, signature)]))
        name = f"{self._function.__name__}-{sha256(key.encode()).hexdigest()[:24]}.nbc"
        return [folder / name for folder in folders()]
