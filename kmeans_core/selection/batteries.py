"""Batteries: runs of columns that put one question about several things."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from kmeans_core.tables.table import Table
from kmeans_core.wording import shortened

Answers = Literal["ratings", "yes or no", "tick boxes"]
FEWEST_ITEMS = 3
# Without a shared stem, unrelated codes often share a short range, so it takes more columns.
FEWEST_LOOSE_ITEMS = 5
# Q2_1, Q2a and Q2r1; "Which do you use? - Bus" and "Which do you use? [Bus]"; use_bus.
_STEMS = (
    re.compile(r"(?i)(\D{1,12}\d+)(?:[_.\[ -]\w+\]?|[a-z]\d*)"),
    re.compile(r"(.{8,}?)(?: - |: | \[|/).+", re.DOTALL),
    re.compile(r"([^\W_]{2,})_\w+"),
)


@dataclass(frozen=True)
class Battery:
    stem: str  # empty if its columns' names share none
    columns: tuple[str, ...]
    answers: Answers

    @property
    def title(self) -> str:
        first, last = (shortened(self.columns[at], 20) for at in (0, -1))
        name = shortened(self.stem, 44) or f"{first} … {last}"
        return f"{name} ({len(self.columns)}, {self.answers})"


def stem_of(name: str) -> str:
    return next((found[1] for pattern in _STEMS if (found := pattern.fullmatch(name))), "")


def runs(table: Table, kinds: Mapping[str, object]) -> list[tuple[str, tuple[str, ...]]]:
    """Neighbouring columns of one kind, with the stem that they share or else with none."""
    stems = {name: stem_of(name) for name in kinds}
    uses = Counter(stems.values())

    def key(name: str) -> tuple[object, str] | None:
        return (kinds[name], stems[name] * (uses[stems[name]] > 1)) if name in kinds else None

    return [(own[1], tuple(names)) for own, names in groupby(table.types, key) if own]


def find_batteries(
    table: Table, scales: Mapping[str, tuple[int, int]], ticks: Sequence[tuple[str, ...]]
) -> tuple[Battery, ...]:
    """`scales` holds the lowest and highest answer of each column that has a short scale."""
    rated = {name: high - low > 1 for name, (low, high) in scales.items()}
    found = [Battery(stem_of(own[0]), own, "tick boxes") for own in ticks if own[1:]]
    grouped = runs(table, rated)
    has_stems = any(stem and len(names) >= FEWEST_ITEMS for stem, names in grouped)
    for stem, names in grouped:
        tops = Counter(scales[name][1] for name in names)
        top = max(tops, key=lambda own: (tops[own], own))
        # Nobody may have given some item top marks, and one person may have given them.
        slack = 1 if top > 3 or stem else 0
        own = tuple(name for name in names if abs(scales[name][1] - top) <= slack)
        is_loose = not stem and (has_stems or top <= 3)
        enough = FEWEST_LOOSE_ITEMS if is_loose else FEWEST_ITEMS
        is_even = tops[top] >= enough or (stem and 2 * tops[top] > len(own) >= enough)
        if is_even and (stem or rated[own[0]]):
            found.append(Battery(stem, own, "ratings" if rated[own[0]] else "yes or no"))
    places = {name: place for place, name in enumerate(table.types)}
    return tuple(sorted(found, key=lambda battery: places[battery.columns[0]]))
