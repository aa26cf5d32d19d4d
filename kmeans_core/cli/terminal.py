"""Notes and progress, on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from kmeans_core.progress import Progress, silent

REDRAW_SECONDS = 0.1
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A terminal would obey these in a file's text.


def say(line: str) -> None:
    _show(_CONTROL.sub(" ", line) + "\n")


def _show(text: str) -> None:
    """The work goes on if nobody listens."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(text, end="", file=sys.stderr, flush=True)


class Voice:
    """Tells what happens. When `quiet`, only warnings get through."""

    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet

    def tell(self, *notes: str, warnings: Iterable[str] = ()) -> None:
        for line in () if self.quiet else notes:
            say(line)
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
