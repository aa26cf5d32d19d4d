"""Each cluster as a curve over the periods, and a name that says when it peaks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_core.profiling.phrases import capitalized
from kmeans_core.profiling.views import center_points
from kmeans_core.selection.periods import MONTHS, WEEKDAYS, Periods, periods_among
from kmeans_core.tables.statistics import Floats

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

# A curve is flat if it swings this little beside the others and, in percent, from its own mean.
FLAT_SHARE, FLAT_PERCENT = 0.4, 15
TREND = 0.85  # the correlation with time from which a curve just rises or falls
DIP = 1.5  # A trough this many times as deep as the peak is high names the curve.
CYCLIC = ("hour", "weekday", "week", "month")
DAY_PARTS = {5: "nights", 11: "mornings", 14: "midday", 17: "afternoons", 23: "evenings"}  # by end
DAYTIME_HOURS = 7
LEVELS = {
    1: ["all"],
    2: ["low", "high"],
    3: ["low", "middle", "high"],
    4: ["lowest", "low", "high", "highest"],
    5: ["lowest", "low", "middle", "high", "highest"],
}


@dataclass(frozen=True, eq=False)
class Curves:
    periods: Periods
    centers: Floats  # (clusters, periods)
    is_shape: bool
    unit: str

    @property
    def is_percent(self) -> bool:
        return self.is_shape and self.unit == "%"

    def names(self) -> list[tuple[str, str]]:
        """For each cluster a name, and the column that shows it best."""
        if not self.is_shape:
            words, k = LEVELS[min(len(self.centers), 5)], len(self.centers)
            ranks = self.centers.mean(axis=1).argsort().argsort()
            last = self.periods.columns[-1]
            return [(f"{words[rank * len(words) // k].title()} level", last) for rank in ranks]
        swings = self.centers - self.centers.mean(axis=1, keepdims=True)
        widest, names = np.abs(swings).max(), []
        flat = min(FLAT_SHARE * widest, FLAT_PERCENT) if self.is_percent else FLAT_SHARE * widest
        for swing in swings:
            is_dip = -swing.min() > DIP * swing.max()
            text = "flat" if np.abs(swing).max() <= flat + 1e-9 else self._shape(swing, is_dip)
            column = self.periods.columns[swing.argmin() if is_dip else swing.argmax()]
            names.append((capitalized(text), column))
        texts = np.array([text for text, _ in names])
        for label, (text, column) in enumerate(names):
            if len(twins := swings[texts == text]) > 1:
                names[label] = f"{text} ({self._difference(swings[label], twins, column)})", column
        return names

    def _difference(self, swing: Floats, twins: Floats, column: str) -> str:
        """From the curves that have the same name, which `column` shows best."""
        gaps = swing - twins.mean(axis=0)
        at = int(np.abs(gaps).argmax())
        if self.periods.columns[at] == column:
            return "strong" if gaps[at] * swing[at] > 0 else "mild"
        return f"{'high' if gaps[at] > 0 else 'low'} {self._period(at)}"

    def _shape(self, swing: Floats, is_dip: bool) -> str:
        periods = self.periods
        positions = np.array(periods.positions)
        trend = np.corrcoef(swing, np.arange(len(swing)))[0, 1]
        if periods.unit not in ("hour", "weekday") and abs(trend) > TREND:
            return "rising" if trend > 0 else "falling"
        if periods.unit == "weekday" and positions.max() > 5:
            if (swing[positions > 5] > swing.max() / 2).all() and swing[positions <= 5].max() < 0:
                return "weekends"
            if swing[positions > 5].max() < min(swing[positions <= 5].min(), swing.min() / 2):
                return "weekdays"
        runs = _peaks(-swing if is_dip else swing, periods.unit in CYCLIC)
        if periods.unit == "hour" and not is_dip:
            parts = (_day_part(positions[run], swing[run]) for run in runs)
            return " and ".join(dict.fromkeys(parts))
        ends = [dict.fromkeys([self._period(run[0]), self._period(run[-1])]) for run in runs]
        when = " and ".join(map(" to ".join, ends))
        return f"{when} {'dip' if is_dip else 'peak'}{'s' if runs[1:] else ''}"

    def _period(self, at: int) -> str:
        position = int(self.periods.positions[at])
        names = {"month": MONTHS, "weekday": WEEKDAYS}.get(self.periods.unit, ())
        return names[position - 1] if 0 < position <= len(names) else self.periods.labels[at]


def _peaks(swing: Floats, is_cyclic: bool) -> list[list[int]]:
    """The one or two highest runs of periods above half of the peak's height, in time's order."""
    runs: list[list[int]] = []
    for at in np.flatnonzero(swing >= swing.max() / 2).tolist():
        if runs and runs[-1][-1] == at - 1:
            runs[-1].append(at)
        else:
            runs.append([at])
    if is_cyclic and runs[1:] and runs[0][0] == 0 and runs[-1][-1] == len(swing) - 1:
        runs[0] = runs.pop() + runs[0]
    return sorted(sorted(runs, key=lambda run: -swing[run].max())[:2])


def _day_part(hours: Floats, heights: Floats) -> str:
    middle = np.angle(heights @ np.exp(2j * np.pi * (hours + 0.5) / 24)) * 12 / np.pi % 24
    if (hours[-1] - hours[0]) % 24 + 1 >= DAYTIME_HOURS and 10 <= middle <= 16:
        return "daytime"
    return next((part for end, part in DAY_PARTS.items() if middle < end), "nights")


def curves_of(segments: Segments) -> Curves | None:
    """None unless most of the features form a curve."""
    columns, settings = segments.columns, segments.settings
    shown = [name for name in columns.shown_features if columns.form(name).kind == "number"]
    names = tuple(name for name in settings.curve if name in shown)
    periods = periods_among(names or shown)
    if names and (periods is None or periods.columns != names):  # It is the analyst's own.
        periods = Periods("", names, tuple(range(len(names))), names)
    if periods is None or len(periods.columns) < max(2, 2 * len(columns.features) / 3):
        return None
    decoded = segments.matrix.pipeline.decode(center_points(segments))
    centers = np.column_stack([decoded[name] for name in periods.columns])
    return Curves(periods, centers, bool(names), columns.unit(periods.columns[0]))
