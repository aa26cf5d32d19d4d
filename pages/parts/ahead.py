"""On a large table, fitting the sliders' next positions while the analyst reads."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.memory import footprint
from kmeans_core.metrics import METRICS
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.views import default_view
from kmeans_core.progress import Progress
from kmeans_core.steering.analysis import Analysis
from kmeans_core.steering.choices import Choices
from kmeans_core.steering.resolution import resolve
from kmeans_core.workspace import Workspace

WORKS_AHEAD = os.environ.get("KMEANS_WORKBENCH_AHEAD") != "0"
LARGE_CELLS = 500_000  # With fewer feature cells, fitting takes much less time than drawing.
POLL_SECONDS = 0.02
SLIDERS: dict[str, Sequence[Any]] = {
    "k": range(1, MAX_K + 1),
    "seed": range(101),
    "init": INITS[::-1],  # reversed to try leftwards first: most starts lie left of the default
    "metric": list(METRICS),
}


@dataclass(eq=False)
class Task:
    """The fits around one position of the sliders, which are made in the background."""

    working_on: Choices | None = None
    share: float = 0.0  # the fraction of the current fit that is done
    is_last_fit: bool = False  # whether to stop after the current fit
    is_cancelled: bool = False
    done: "Future[None]" = field(default_factory=Future)

    def progress(self, share: float) -> None:
        self.share = share
        if self.is_cancelled:
            raise CancelledError


# The server has one task, which any visitor's run cancels, so that it never delays a request.
_worker = ThreadPoolExecutor(1, thread_name_prefix="ahead")
_task = Task()


def begin(analysis: Analysis) -> None:
    """If the table is large, start fitting the slider positions next to the current ones."""
    global _task
    shown = analysis.clustering()
    if WORKS_AHEAD and len(shown.table.frame) * len(shown.settings.features) > LARGE_CELLS:
        moves = next_moves(shown.settings, analysis.step.settings)
        neighbours = [analysis.choices_with(**move) for move in moves]
        task = Task()
        _task.is_cancelled, _task = True, task
        task.done = _worker.submit(_run, task, analysis.workspace, shown, neighbours)


def give_way(analysis: Analysis, progress: Progress) -> None:
    """Cancel the task. If it is computing the fit that is now wanted, wait for that fit first."""
    task = _task
    task.is_last_fit = True
    while task.working_on == analysis.choices and not task.is_cancelled:
        progress(task.share)
        wait([task.done], POLL_SECONDS)
    task.is_cancelled = True


def next_moves(settings: Settings, last_moved: frozenset[str]) -> Iterator[dict[str, Any]]:
    """The changes one step either way on each slider, starting with the slider last moved."""
    steps = [(name, step) for step in (1, -1) for name in SLIDERS]
    for name, step in sorted(steps, key=lambda pair: pair[0] not in last_moved):
        positions, now = SLIDERS[name], getattr(settings, name)
        if now in positions and 0 <= (at := positions.index(now) + step) < len(positions):
            yield {name: positions[at]}


def _run(task: Task, workspace: Workspace, shown: Clustering, neighbours: list[Choices]) -> None:
    try:
        # Stay within the cache's budget, or the least likely fits would evict the likeliest.
        matrix_bytes = footprint(shown.matrix, [shown.source, shown.table])
        fit_bytes = footprint((shown.fit, shown.memo), [shown.source, *vars(shown.matrix).values()])
        room = workspace.budget - fit_bytes
        for choices in neighbours:
            if task.is_last_fit:
                break
            task.working_on = choices
            with suppress(InputError):  # The page says why, if the analyst goes there.
                settings = resolve(workspace, choices, task.progress).settings
                needed = fit_bytes + (
                    0 if settings.preparing == shown.settings.preparing else matrix_bytes
                )
                if needed <= room:
                    room -= needed
                    default_view(workspace.fitted(settings, task.progress))
    finally:
        task.working_on = None
