"""All that one browser has worked on. It outlives a reload, and its tabs share it."""

import os
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kmeans_core.memory import MEMORY_BYTES

if TYPE_CHECKING:  # The server starts before the core is imported.
    from kmeans_core.steering.analysis import Analysis

KEEP_HOURS = float(os.environ.get("KMEANS_WORKBENCH_KEEP_HOURS") or 8)


@dataclass(eq=False)
class UserStore:
    analyses: list["Analysis"] = field(default_factory=list)  # the one last used comes first
    uploads: dict[str, Any] = field(default_factory=dict)  # by uploader: a model, or new rows
    page_states: dict[tuple[int, type], Any] = field(default_factory=dict)  # by analysis and type
    expired: bool = False  # whether the browser has been here before, and has not yet been told
    times_cleared: int = 0
    last_seen: float = field(default_factory=time.time)  # The monotonic clock stops in sleep.

    @property
    def files(self) -> list["Analysis"]:
        """Those that can be gone back to without opening the file again."""
        return [analysis for analysis in self.analyses if analysis.file]

    @property
    def table_bytes(self) -> int:
        return sum(analysis.table_bytes for analysis in self.analyses)

    def find(self, name: str, digest: str, sheet: str | None) -> "Analysis | None":
        for analysis in self.analyses:
            if (analysis.name, analysis.digest, analysis.sheet) == (name, digest, sheet):
                return analysis
        return None

    def bring_forward(self, analysis: "Analysis") -> list["Analysis"]:
        """Make this the open one. Returns those whose files had to go; their choices stay."""
        if self.analyses[:1] == [analysis]:
            return []
        others = [other for other in self.analyses if other is not analysis]
        self.analyses, closed = [analysis, *others], []
        last_file = next((other for other in others if other.file), None)
        table_room = result_room = MEMORY_BYTES // 4
        for other in sorted(others, key=lambda other: not other.is_touched):
            if other.table_bytes > table_room:
                other.drop_tables()  # The file alone may fit.
            # However large the last file is, there must be a way back from a slip.
            if other.table_bytes > table_room and other is not last_file:
                other.close()
                closed.append(other)
            table_room = max(0, table_room - other.table_bytes)
            result_room -= other.shrink(result_room)
        return closed

    def drop_results(self) -> None:
        for analysis in self.analyses:
            analysis.shrink(0)

    def clear(self) -> None:
        self.analyses, self.uploads, self.page_states = [], {}, {}
        self.times_cleared += 1
