"""All that one browser has worked on. It outlives a reload, and its tabs share it."""

import os
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kmeans_core.memory import MEMORY_BYTES

if TYPE_CHECKING:  # The server starts before the core is imported.
    from pages.parts.state.analysis import Analysis

KEEP_HOURS = float(os.environ.get("KMEANS_WORKBENCH_KEEP_HOURS") or 8)
FILES = 5


@dataclass(eq=False)
class Desk:
    analyses: list["Analysis"] = field(default_factory=list)  # the one last used comes first
    kept: dict[str, Any] = field(default_factory=dict)  # other uploads, such as a saved model
    expired: bool = False  # whether the browser has been here before, and has not yet been told
    era: int = 0  # counts the times that it was cleared
    last_seen: float = field(default_factory=time.time)  # The monotonic clock stops in sleep.

    @property
    def files(self) -> list["Analysis"]:
        return [analysis for analysis in self.analyses if analysis.upload]

    @property
    def table_bytes(self) -> int:
        return sum(analysis.table_bytes for analysis in self.analyses)

    def bring_forward(self, analysis: "Analysis") -> list["Analysis"]:
        """Make this the open one. Returns the files that had to go to make room."""
        if self.analyses[:1] == [analysis]:
            return []
        others = [other for other in self.analyses if other is not analysis]
        staying: list[Analysis] = []
        room, places = MEMORY_BYTES // 4, FILES - bool(analysis.upload)
        for other in sorted(others, key=lambda other: not other.upload):  # Samples give way first.
            # However large the last file is, there must be a way back from a slip.
            fits = other.table_bytes <= room or (other.upload and not staying)
            if fits and (places > 0 or not other.upload):
                staying.append(other)
                room, places = max(0, room - other.table_bytes), places - 1
        self.analyses = [analysis, *(other for other in others if other in staying)]
        room = MEMORY_BYTES // 4
        for other in self.analyses[1:]:
            other.workspace.shrink(room)
            room -= other.workspace.results.bytes
        return [other for other in others if other.upload and other not in staying]

    def drop_results(self) -> None:
        for analysis in self.analyses:
            analysis.workspace.shrink(0)

    def clear(self) -> None:
        self.analyses, self.kept, self.era = [], {}, self.era + 1
