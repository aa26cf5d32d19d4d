"""How long work reports, and how its caller stops it."""

from collections.abc import Callable

# Called often, always on the caller's own thread, with the share done so far (0 to 1).
# An exception that it raises abandons the work.
Progress = Callable[[float], None]


def silent(share: float) -> None:
    """Report to nobody."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report a step that fills the whole from `start` to `end`."""
    return silent if progress is silent else lambda share: progress(start + share * (end - start))
