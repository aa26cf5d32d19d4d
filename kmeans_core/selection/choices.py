"""What the first guess can choose for the analyst, each choice with its reason and its undo."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.steps.scale import log_unit
from kmeans_core.selection.row_sample import RowSample
from kmeans_core.selection.surveys import Survey
from kmeans_core.tables.statistics import DEVIATIONS, TRIM, Floats, usual_range
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import Values, signed_log, values_of
from kmeans_core.wording import counted, number

# What plain k-means on z-scores has. Features, rows and k are another matter.
PLAIN: Mapping[str, Any] = {
    name: getattr(Settings, name)
    for name in ("log", "cap", "importance", "metric", "scale", "curve", "place")
}


@dataclass(frozen=True)
class Choice:
    """`made` holds the settings that it set. Of a tuple, it holds only the items that it added."""

    title: str  # what was chosen, in a few words
    reason: str  # a sentence or two
    flag: str  # what turns it off in the command
    made: Mapping[str, Any] = field(hash=False)

    @property
    def sentence(self) -> str:
        return f"{self.title}. {self.reason}"

    def undo(self, settings: Settings) -> dict[str, Any]:
        """The changes that take it out of these settings."""
        return {
            name: tuple(item for item in getattr(settings, name) if item not in value)
            if isinstance(value, tuple)
            else getattr(Settings, name)
            for name, value in self.made.items()
        }

    def redo(self, settings: Settings) -> dict[str, Any]:
        """The changes that put it into these settings."""
        return {
            name: (*getattr(settings, name), *value) if isinstance(value, tuple) else value
            for name, value in self.made.items()
        }


@dataclass(frozen=True)
class Guess:
    settings: Settings
    choices: tuple[Choice, ...] = ()

    def plus(self, choice: Choice | None) -> "Guess":
        """This guess with one more choice made."""
        if choice is None:
            return self
        settings = replace(self.settings, **choice.redo(self.settings))
        return replace(self, settings=settings, choices=(*self.choices, choice))


def is_plain(settings: Settings) -> bool:
    return all(getattr(settings, name) == value for name, value in PLAIN.items())


SKEWED, LEANING = 1.0, 0.5  # Bulmer's bounds for a high and a moderate skewness
LOG_ROWS, CAP_ROWS = 20, 10  # Among fewer, a tail or an outlier cannot be told from a group.
FEWEST_VALUES = 8  # A short scale has no tail, however its answers lean.
SPAN = 3  # Where the largest amounts are under this many times the smallest, a log changes little.
LARGEST_RATIO = 1e300  # of an amount to the log's unit, past which it would overflow
REFUNDS = 0.05  # An amount may have this share of its values below zero.
NAMES_SHOWN = 3


def log_choice(sample: RowSample, settings: Settings) -> Choice | None:
    """Amounts with a long upper tail. If one has it, all that lean that way are treated alike."""
    skews = {}
    for name, values in _columns(sample, settings, LOG_ROWS):
        is_amount = np.mean(values < 0) <= REFUNDS and len(np.unique(values)) >= FEWEST_VALUES
        low, high = np.quantile(values, [TRIM, 1 - TRIM], method="nearest")
        if is_amount and high > SPAN * low and (skew := _skewness(values)) > LEANING:
            unit = log_unit(Values(values), np.ones(len(values)))
            if (
                values[-1] / LARGEST_RATIO < unit
                and abs(_skewness(signed_log(values, unit))) < skew
            ):
                skews[name] = skew
    # The skewness of n values is uncertain by the root of 6 / n, and more if there is any.
    if max(skews.values(), default=0) <= SKEWED + np.sqrt(6 / len(sample.table.frame)):
        return None
    names = tuple(skews)
    reason = "A few large values would decide the clusters, so rows are compared by ratios."
    return Choice(f"Logs of {quoted(names, NAMES_SHOWN)}", reason, "--no-log", {"log": names})


def cap_choice(sample: RowSample, settings: Settings) -> Choice | None:
    """Features with a value, in any row that counts, farther out than a bell curve would put it."""
    farthest = np.sqrt(2 * np.log(np.count_nonzero(sample.kept) + 1)) + 0.5  # in deviations
    outliers: dict[str, tuple[float, float]] = {}  # how far past its range, and the value
    for name, values in _columns(sample, settings, CAP_ROWS):
        every = values_of(sample.whole.frame[name]).numbers
        every = every if sample.kept.all() else every[sample.kept]
        ends = written = np.array([np.fmin.reduce(every), np.fmax.reduce(every)])
        if name in settings.log and (unit := log_unit(Values(values), np.ones(len(values)))):
            values, ends = signed_log(values, unit), signed_log(ends, unit)
        if usual := usual_range(values, np.ones(len(values))):
            low, high = usual
            out = DEVIATIONS * np.abs(ends / 2 - low / 4 - high / 4) / (high / 4 - low / 4)
            if out.max() > max(farthest, DEVIATIONS + 1e-6):
                outliers[name] = out.max(), written[out.argmax()]
    if not (names := tuple(outliers)):
        return None
    worst = max(outliers, key=outliers.__getitem__)
    return Choice(
        f"Extreme values of {quoted(names, NAMES_SHOWN)} pulled in",
        f"{quoted([worst])} reaches {number(outliers[worst][1], 6)}. Such values count as three "
        "standard deviations out, so that a few rows or a typing error cannot take a cluster.",
        "--no-cap",
        {"cap": names},
    )


def _columns(sample: RowSample, settings: Settings, fewest: int) -> Iterator[tuple[str, Floats]]:
    """The sampled values of each numeric feature that has enough of them, in rising order."""
    for name in settings.features:
        if sample.table.types[name].kind == "number":
            values = values_of(sample.table.frame[name]).numbers
            values = np.sort(values[~np.isnan(values)])
            if len(values) >= fewest:
                yield name, values


def _skewness(values: Floats) -> float:
    """With extreme values pulled in, so that one typing error cannot switch a log on."""
    if not (usual := usual_range(values, np.ones(len(values)), groups=False)):
        return 0.0
    kept = values.clip(*usual) / max(map(abs, usual))
    return float(np.mean(((kept - kept.mean()) / (kept.std() or 1.0)) ** 3))


def survey_choices(survey: Survey, settings: Settings) -> Iterator[tuple[str, Choice]]:
    """Each with the setting that it makes."""
    if survey.weight and survey.weight not in (*settings.features, *settings.labels):
        reason = "It is a survey weight, so each row counts for the people that it stands for."
        title = f"Weighted by {quoted([survey.weight])}"
        yield "weight", Choice(title, reason, "--no-weight", {"weight": survey.weight})
    if survey.codes:
        codes = quoted(dict.fromkeys(code for _, codes in survey.codes for code in codes))
        title = f"{codes} is missing in {counted(len(survey.codes), 'column')}"
        reason = "A code far outside the other values stands for no answer, such as a refusal."
        made = {"missing_codes": survey.codes}
        yield "missing_codes", Choice(title, reason, "--no-missing-codes", made)
    if survey.ticks:
        title = f"{sum(map(len, survey.ticks)):,} tick boxes are yes or no"
        reason = "An empty box is a no, or blank for someone who ticked none in its question."
        yield "tick_boxes", Choice(title, reason, "--no-tick-boxes", {"tick_boxes": survey.ticks})
