"""What the reader tells the analyst."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

ROWS_NAMED = 5


@dataclass
class Remarks:
    """Notes say what was decided; warnings say what may be wrong."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, sentence: str, *, sure: bool) -> None:
        (self.notes if sure else self.warnings).append(sentence)


def name_rows(numbers: Sequence[int] | np.ndarray) -> str:
    """Ascending row numbers in words: "row 3", "rows 3 to 9", "rows 3, 7 and 12"."""
    if len(numbers) == 1:
        return f"row {numbers[0]}"
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"rows {numbers[0]} to {numbers[-1]}"
    named = [str(number) for number in numbers[:ROWS_NAMED]]
    last = f"{len(numbers) - ROWS_NAMED:,} more" if len(numbers) > ROWS_NAMED else named.pop()
    return f"rows {', '.join(named)} and {last}"
