"""Where the app's own files are, and atomic writing of files."""

import os
import re
import secrets
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kmeans_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent

# The environment variable through which the command names a file for the app to open on.
OPEN_FILE = "KMEANS_WORKBENCH_FILE"

STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def download_name(table_name: str, ending: str) -> str:
    """The table's name with another ending, in characters that every system accepts."""
    stem = Path(table_name.removesuffix(".gz")).stem
    return (re.sub(r"[^\w.-]+", "-", stem).strip("-.")[:80] or "table") + ending


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without an error.

    A replaced file keeps its permissions, and a symbolic link keeps pointing at it.
    """
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
            with open(path, "wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"“{os.fspath(path)}” could not be written: {reason}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    if mode is not None and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    with _removed_afterwards(draft):
        with open(draft, "xb") as file:
            if mode is not None:
                draft.chmod(mode)
            yield file
        # Flush to disk to survive a power cut. Reopen, as the caller may have closed the file.
        with open(draft, "ab") as written:
            os.fsync(written.fileno())
        draft.replace(target)


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    """Delete `draft` after the block, also on SIGTERM or SIGHUP, which would skip `finally`."""

    def end(number: int, _: object) -> None:
        with suppress(OSError):
            draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set a handler, and a program's own handlers stay in charge.
    in_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in STOP_SIGNALS if in_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        draft.unlink(missing_ok=True)
