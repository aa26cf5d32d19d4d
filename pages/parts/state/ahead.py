"""Fitting the sliders' next positions while the analyst reads, so that a move only has to draw."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from kmeans_core.engine import INITS
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.memory import footprint
from kmeans_core.metrics import METRICS
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.views import default_view
from kmeans_core.progress import Progress
from kmeans_core.steering.analysis import Analysis
from kmeans_core.workspace import Workspace

WORKS_AHEAD = os.environ.get("KMEANS_WORKBENCH_AHEAD") != "0"
PATIENCE = 0.02  # seconds between looks at whether a waiting run is still wanted


@dataclass(eq=False)
class Errand:
    workspace: Workspace | None
    working_on: Settings | None = None
    share: float = 0.0
    last: bool = False  # Stop after this fit,
    dropped: bool = False  # or at once.
    ended: "Future[None]" = field(default_factory=Future)

    def progress(self, share: float) -> None:
        self.share = share
        if self.dropped:
            raise CancelledError


# One errand for the whole server, and any visitor's run ends it: a guess never delays a request.
_worker = ThreadPoolExecutor(1, thread_name_prefix="ahead")
_errand = Errand(None)
_lock = threading.Lock()


def begin(workspace: Workspace, settings: Settings, before: Settings | None) -> None:
    """Start on the neighbours of `settings`, which the analyst came to from `before`."""
    global _errand
    settings = replace(settings, numbering=(), edits=())
    if not WORKS_AHEAD:
        return
    with _lock:
        _errand.dropped = True
        _errand = errand = Errand(workspace)
        errand.ended = _worker.submit(_run, errand, workspace, settings, before or settings)


def give_way(analysis: Analysis) -> None:
    """End the errand, though not before it has finished a fit that is now asked for."""
    errand = _errand
    errand.last = True
    errand.dropped |= errand.workspace is not analysis.workspace


def wait_for(workspace: Workspace, settings: Settings, progress: Progress) -> None:
    """If this very fit is being made, wait for it rather than make it twice."""
    errand = _errand
    errand.dropped |= errand.working_on != settings
    while errand.workspace is workspace and errand.working_on == settings and not errand.dropped:
        progress(errand.share)
        wait([errand.ended], PATIENCE)


def neighbours(settings: Settings, before: Settings) -> list[Settings]:
    """One step on each slider. The one that was just moved comes first, and goes two steps."""
    sliders: dict[str, Sequence[Any]] = {
        "k": range(max(1, len(settings.start_rows)), MAX_K + 1),
        "seed": range(max(100, settings.seed) + 1),
        "init": INITS[::-1],  # From the usual start, most of the others lie to the left.
        "metric": list(METRICS),
    }
    onward: list[Settings] = []
    others = []
    for name, positions in sliders.items():
        now, then = getattr(settings, name), getattr(before, name)
        if now in positions and isinstance(settings.init, str):
            at = positions.index(now)
            way = -1 if then in positions and positions.index(then) > at else 1
            steps = [at + way, at - way]
            if now != then:
                onward += _moved(settings, name, positions, [at + way, at + 2 * way])
            others.append(list(_moved(settings, name, positions, steps)))
    rounds = [own for steps in zip_longest(*others) for own in steps if own]
    return list(dict.fromkeys([*onward, *rounds]))


def _moved(
    settings: Settings, name: str, positions: Sequence[Any], places: list[int]
) -> Iterator[Settings]:
    for place in places:
        if 0 <= place < len(positions):
            yield replace(settings, **{name: positions[place]})


def _run(errand: Errand, workspace: Workspace, settings: Settings, before: Settings) -> None:
    try:
        shown = workspace.fitted(settings, errand.progress)
        matrix = shown.matrix
        shared = [workspace.table, matrix.table]
        matrix_bytes = footprint(matrix, shared)
        fit_bytes = footprint((shown.fit, shown.memo), [*shared, matrix, *vars(matrix).values()])
        # Past the budget, the least likely neighbours would push out the likeliest.
        room = workspace.results.budget - fit_bytes
        for near in neighbours(settings, before):
            needed = fit_bytes + matrix_bytes * (near.preparing != settings.preparing)
            if needed > room:
                continue
            if errand.last or errand.dropped:
                break
            errand.working_on, room = near, room - needed
            with suppress(InputError):  # The page says why, if the analyst goes there.
                _get_ready_to_draw(workspace, near, errand.progress)
    finally:
        errand.workspace = errand.working_on = None


def _get_ready_to_draw(workspace: Workspace, settings: Settings, progress: Progress) -> None:
    clustering = workspace.fitted(settings, progress)
    progress(1.0)
    default_view(clustering.matrix, settings.metric)
    clustering.names  # noqa: B018  (The fit's memo keeps them for the legend.)
