"""The command's messages on standard error, and checking and writing its output files."""

import os
import re
import shlex
import stat
import subprocess
import sys
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kmeans_core.errors import InputError
from kmeans_core.files import write_atomically
from kmeans_core.progress import Progress, silent

REDRAW_SECONDS = 0.1
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # Control characters, which a terminal would obey.
STDIO = Path("-")  # standard input or output
STDIN, STDOUT = 0, 1  # file descriptors
ROWS_ENDINGS = (".csv", ".tsv", ".parquet", ".xlsx")
# File endings that imply a format, and so must match what is written. Any other is accepted.
KNOWN_ENDINGS = {
    *ROWS_ENDINGS,
    *(".docx", ".gz", ".html", ".json", ".ods", ".pdf", ".png", ".pptx", ".py"),
    *(".sql", ".xls", ".xlsb", ".xlsm", ".zip"),
}


def say(line: str) -> None:
    _show(_CONTROL.sub(" ", line) + "\n")


def _show(text: str) -> None:
    """Write to standard error. If that is closed, the work goes on."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)


class Console:
    """Prints messages to standard error. When `quiet`, only warnings are printed."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet

    def tell(self, *notes: str, warnings: Iterable[str] = ()) -> None:
        if not self.quiet:
            for note in notes:
                say(note)
        for warning in warnings:
            say(f"Warning: {warning}")

    @contextmanager
    def working(self, text: str) -> Iterator[Progress]:
        """Yield a `Progress` that a terminal shows on one line, which is wiped at the end."""
        if self.quiet or sys.stderr is None or not sys.stderr.isatty():
            yield silent
            return
        due = time.monotonic() + REDRAW_SECONDS

        def progress(share: float) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + REDRAW_SECONDS
                _show(f"\r{text} {share:4.0%}")

        _show(text)
        try:
            yield progress
        finally:
            _show(f"\r{' ' * len(f'{text} 100%')}\r")

    @contextmanager
    def writing(self, path: Path) -> Iterator[tuple[BinaryIO, Progress]]:
        """Yield standard output or a file written atomically at `path`, and a progress callback."""
        opened = _standard_output() if path == STDIO else write_atomically(path)
        with opened as file, self.working("Writing…") as progress:
            yield file, progress
        if path != STDIO:
            self.tell(f"Wrote {path}.")

    def write(self, path: Path, data: bytes) -> None:
        with self.writing(path) as (file, _):
            file.write(data)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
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
    """Quote an argument for this system's shell. cmd.exe accepts only double quotes."""
    return subprocess.list2cmdline([argument]) if sys.platform == "win32" else shlex.quote(argument)


def check_outputs(
    outputs: Iterable[tuple[str, Path | None, Sequence[str]]], inputs: Iterable[Path | None]
) -> None:
    """Refuse a path that cannot be written, is an input, is named twice, or has a wrong ending.

    Each output is a flag, its path if it is given, and the endings that suit it.
    """
    given = [(flag, path, endings) for flag, path, endings in outputs if path]
    read, written = {_identity(path, STDIN): path for path in inputs if path}, set()
    for _, path, _ in given:
        _check_writable(path)
        name = "standard output" if path == STDIO else path
        if (identity := _identity(path, STDOUT)) and identity in read:
            source = "the input" if read[identity] == STDIO else f"the input {read[identity]}"
            raise InputError(f"Writing to {name} would overwrite {source}. Pick another path.")
        if path == STDIO:
            identity = identity or STDIO
        if identity and identity in written:
            remedy = "the rows a path with --out" if path == STDIO else "each its own path"
            raise InputError(f"Two outputs would go to {name}. Give {remedy}.")
        written.add(identity)
    for flag, path, endings in given:
        if (ending := path.suffix.lower()) in KNOWN_ENDINGS and ending not in endings:
            raise InputError(f"{flag} writes {' or '.join(endings)} files, not {ending}.")


def _check_writable(path: Path) -> None:
    if path == STDIO:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Give the rows a path with --out.")
        return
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
    """A key that all names and links of one file share, or None for a pipe or a device."""
    with suppress(OSError):
        status = os.fstat(descriptor) if path == STDIO else path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_ino:  # Some of Windows' network drives give every file 0.
            return status.st_dev, status.st_ino
    return None if path == STDIO else os.path.normcase(os.path.realpath(path))
