"""The callback through which long work reports its progress and can be cancelled."""

from collections.abc import Callable

# Called often, always on the caller's own thread, with the share done so far (0 to 1).
# An exception that it raises abandons the work.
Progress = Callable[[float], None]


def silent(share: float) -> None:
    """Ignore progress reports."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback that maps a step's progress from 0 to 1 onto `start` to `end` of `progress`."""
    return silent if progress is silent else lambda share: progress(start + share * (end - start))
