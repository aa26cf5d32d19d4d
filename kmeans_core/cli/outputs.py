"""Where the command writes: checked before any work, and never left half-written."""

import os
import shlex
import stat
import subprocess
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kmeans_core.errors import InputError
from kmeans_core.files import write_atomically

STANDARD = Path("-")  # standard input or output
ROWS_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")
# Each of these promises a format. Any other ending is the user's own business.
KNOWN_ENDINGS = {
    *ROWS_ENDINGS,
    *(".docx", ".gz", ".html", ".json", ".ods", ".pdf", ".png", ".pptx", ".py"),
    *(".sql", ".xls", ".xlsb", ".xlsm", ".zip"),
}


def check_ending(flag: str, path: Path, endings: Sequence[str]) -> None:
    """Refuse a name that promises another format, which no program would then open."""
    ending = path.suffix.lower()
    if ending in KNOWN_ENDINGS and ending not in endings:
        raise InputError(f"{flag} writes {' or '.join(endings)} files, not {ending}.")


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse an output that cannot be written, is an input, or is named twice."""
    read = {_identity(path, 0): path for path in inputs}
    written = set()
    for path in outputs:
        if path != STANDARD:
            _check_writable(path)
        elif sys.stdout is None:
            raise InputError("Standard output is closed. Give the rows a path with --out.")
        identity = _identity(path, 1)
        if identity is None:
            continue
        if identity in read:
            source = "the input" if read[identity] == STANDARD else f"the input {read[identity]}"
            raise InputError(
                f"Writing to {named(path)} would overwrite {source}. Pick another path."
            )
        if identity in written:
            raise InputError(f"Two outputs would go to {named(path)}. Give each its own path.")
        written.add(identity)
    if outputs.count(STANDARD) > 1:
        raise InputError(
            "Two outputs would go to standard output. Give the rows a path with --out."
        )


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears at `path` once it is whole."""
    if path != STANDARD:
        with write_atomically(path) as file:
            yield file
        return
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes standard output once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def shell_quoted(argument: str) -> str:
    """As this system's shell takes it. cmd.exe knows double quotes only."""
    return subprocess.list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)


def named(path: Path) -> str:
    return "standard output" if path == STANDARD else str(path)


def _check_writable(path: Path) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise InputError(f"Cannot write to {path}: it is a folder. Name a file in it.")
    if not os.path.isdir(folder):
        raise InputError(f"Cannot write to {path}: there is no folder {folder}.")
    protected = os.path.exists(path) and not os.access(path, os.W_OK)
    stream = os.path.exists(path) and not os.path.isfile(path)
    if protected or not (stream or os.access(folder, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write to {path}: permission denied.")


def _identity(path: Path, descriptor: int) -> Hashable:
    """The same for all names and links of one file. None for pipes and devices."""
    with suppress(OSError):
        status = os.fstat(descriptor) if path == STANDARD else path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_ino:  # Some of Windows' network drives give every file 0.
            return status.st_dev, status.st_ino
    return None if path == STANDARD else os.path.normcase(os.path.realpath(path))
