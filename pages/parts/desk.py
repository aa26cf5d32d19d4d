"""All that one browser has worked on. It outlives a reload, and its tabs share it."""

import os
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The server starts before the core is imported.
    from pages.parts.analysis import Analysis

KEEP_HOURS = float(os.environ.get("KMEANS_WORKBENCH_KEEP_HOURS") or 8)
BUDGET_BYTES = int(float(os.environ.get("KMEANS_WORKBENCH_MEMORY_MB") or 1024) * 1024**2)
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
        room, files = BUDGET_BYTES // 2, bool(analysis.upload) + 0
        staying, gone = [analysis], []
        others = [other for other in self.analyses if other is not analysis]
        for other in sorted(others, key=lambda other: not other.upload):  # Samples give way first.
            # Unlike a sample, the last file before the open table is kept however large it is.
            is_last_file = other.upload and not any(kept.upload for kept in staying[1:])
            if is_last_file or (
                other.table_bytes <= room and not (other.upload and files >= FILES)
            ):
                staying.append(other)
                room, files = room - other.table_bytes, files + bool(other.upload)
            elif other.upload:
                gone.append(other)
        self.analyses = staying
        return gone

    def clear(self) -> None:
        self.analyses, self.kept, self.era = [], {}, self.era + 1
