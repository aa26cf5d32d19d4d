"""Notes and progress, on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kmeans_core.progress import Progress, silent

QUIET_SECONDS = 0.5
REDRAW_SECONDS = 0.1
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A terminal would obey these in a file's text.


def say(line: str) -> None:
    print(_CONTROL.sub(" ", line), file=sys.stderr)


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
        if self.quiet or not sys.stderr.isatty():
            yield silent
            return
        due, shown = time.monotonic() + QUIET_SECONDS, ""

        def progress(share: float) -> None:
            nonlocal due, shown
            if time.monotonic() > due:
                due, shown = time.monotonic() + REDRAW_SECONDS, f"{text} {share:4.0%}"
                print(f"\r{shown}", end="", file=sys.stderr, flush=True)

        try:
            yield progress
        finally:
            if shown:
                print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
