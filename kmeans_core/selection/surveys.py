"""What marks a table as a survey: its codes, tick boxes, batteries, weight and paperwork."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.answers import answer_sets, natural_order
from kmeans_core.selection.batteries import FEWEST_ITEMS, Battery, find_batteries, runs
from kmeans_core.selection.choices import Choice
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import name_words
from kmeans_core.tables.values import level_key, written_codes
from kmeans_core.wording import counted

LONGEST_SCALE = 10
LOOKED_AT = 200  # rows that rule most columns out, before any is read in full
# So many ratings make a segmentation by themselves. Fewer need the other questions too.
AMPLE_RATINGS = 10
HIGH_CODES = (77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999, 99999)
FAR_CODES = (-7, -8, -9, -77, -88, -97, -98, -99, -999, -9999, 998, 999, 9998, 9999, 99999)

# Columns that Qualtrics, SurveyMonkey, LimeSurvey, Microsoft Forms and Kobo add, as lower-case
# letters and digits. The first give the tool away, and the second could be anyone's.
_SIGNATURE = re.compile(
    r"respon(se|dent)id|collectorid|durationinseconds|location(lat|long)itude|recordeddate"
    r"|distributionchannel|submitdate|lastpage|interviewtime|completiontime|submissiontime"
)
_PAPERWORK = re.compile(
    r"(start|end)(date|time)?|status|progress|finished|duration|timetaken|ip(addr(ess)?)?|seed"
    r"|(recipient)?(firstname|lastname|email(address)?)|external(data)?reference|locationaccuracy"
    r"|(user|start)language|customdata\d*|(date|time)stamp|refurl|deviceid|uuid|lastmodifiedtime"
    r"|q(recaptcha|relevantid|ballotbox|totalduration).*|grouptime\d+"
    r"|.+(firstclick|lastclick|pagesubmit|clickcount)|.+\ddo\d*"
)
_WEIGHT = re.compile(r"weight|we?ght|wgt|gewicht|poids|pond|peso|\bwt|wt\b")
_SAMPLING = re.compile(r"survey|sampling|design|strat|rak(ed|ing)|\b[psf] ?w(eigh|gh?)t|pspwght")
_NOT_SURE = re.compile(r"refused|declined|prefer not.*|no answer|skipped")


@dataclass(frozen=True)
class Survey:
    """Empty for a table with none of these."""

    codes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    ticks: tuple[tuple[str, ...], ...] = ()  # by question, the boxes that are filled or blank
    batteries: tuple[Battery, ...] = ()
    weight: str | None = None
    paperwork: tuple[str, ...] = ()  # the survey tool's own columns
    asked: frozenset[str] = field(default=frozenset(), repr=False)  # what most rows answered
    short: frozenset[str] = field(default=frozenset(), repr=False)  # all columns on a short scale

    def items(self, *answers: str) -> list[str]:
        chosen = (own for own in self.batteries if own.answers in answers)
        return [name for own in chosen for name in own.columns if name in self.asked]

    @property
    def boxes(self) -> list[str]:
        """The tick boxes to cluster on."""
        return self.items("tick boxes") if len(self.items("ratings")) < AMPLE_RATINGS else []

    def features(self, measurements: Collection[str]) -> list[str]:
        """The batteries, if they are most of what was asked, to cluster on without the rest."""
        items = [*self.items("ratings"), *self.boxes]
        others = len(set(measurements) - self.short)
        return items if len(items) >= max(2 * others, FEWEST_ITEMS + 2) else []


def survey_of(table: Table) -> Survey:
    paperwork = _paperwork(list(table.types))
    names = [name for name in table.types if name not in paperwork]
    few = {name: own for name in names if (own := _few_values(table.frame[name])) is not None}
    numbers = {
        n: np.sort(np.array(own)) for n, own in few.items() if table.types[n].kind == "number"
    }
    has_nines = sum(map(_ends_in_nine, numbers.values())) >= FEWEST_ITEMS
    codes = {
        name: found
        for name, own in numbers.items()
        if len(table.frame) >= 2 * len(own) and len(found := _codes(own, has_nines))
    }
    scales = {
        name: (int(answers[0]), int(answers[-1]))
        for name, own in numbers.items()
        if _is_scale(answers := np.setdiff1d(own, codes.get(name, ())))
    }
    for worded in answer_sets(table, [name for name in few if table.types[name].kind == "text"]):
        if order := natural_order(worded.answers):
            scales |= dict.fromkeys(worded.columns, (1, len(order)))
    scales |= {name: (1, len(order)) for name, order in table.orders.items()}
    ticks = _tick_boxes(table, few)
    signed = {name: 0 for name, own in numbers.items() if own.tolist() == [-1, 1]}
    scales = {name: ends for name, ends in scales.items() if name not in signed}
    boxes = [own for _, own in runs(table, signed) if len(own) >= FEWEST_ITEMS]
    batteries = find_batteries(table, scales, [*ticks, *boxes])
    is_survey = bool(paperwork) or any(own.answers != "yes or no" for own in batteries)
    weight = next((n for n in names if n not in scales and _is_weight(table, n, is_survey)), None)
    written = {name: written_codes(own) for name, own in codes.items()}
    if is_survey:
        written |= dict(_other_codes(table, [n for n in names if n not in (*scales, weight)], few))
    asked = {name for own in batteries for name in _mostly_answered(table, own, ticks)}
    parts = tuple(written.items()), ticks, batteries, weight, paperwork
    return Survey(*parts, frozenset(asked), frozenset(scales))


def survey_choices(survey: Survey, settings: Settings) -> Iterator[tuple[str, Choice]]:
    """Each with the setting that it makes."""
    if survey.weight and survey.weight not in (*settings.features, *settings.labels):
        reason = "It is a survey weight, so each row counts for the people that it stands for."
        title = f"Weighted by {quoted([survey.weight])}"
        yield "weight", Choice(title, reason, "--no-weight", {"weight": survey.weight})
    if survey.codes:
        codes = quoted(dict.fromkeys(code for _, own in survey.codes for code in own))
        title = f"{codes} is missing in {counted(len(survey.codes), 'column')}"
        reason = "A code outside a question's scale stands for no answer, such as a refusal."
        made = {"missing_codes": survey.codes}
        yield "missing_codes", Choice(title, reason, "--no-missing-codes", made)
    if survey.ticks:
        title = f"{sum(map(len, survey.ticks)):,} tick boxes are yes or no"
        reason = "An empty box is a no, or blank for someone who ticked none in its question."
        yield "tick_boxes", Choice(title, reason, "--no-tick-boxes", {"tick_boxes": survey.ticks})


def _paperwork(names: Sequence[str]) -> tuple[str, ...]:
    keys = {name: re.sub(r"[\W_]", "", name.lower()) for name in names}
    signs = [name for name in names if _SIGNATURE.fullmatch(keys[name])]
    found = tuple(name for name in names if name in signs or _PAPERWORK.fullmatch(keys[name]))
    return found if signs and len(found) > 2 else ()


def _few_values(column: pd.Series) -> list[object] | None:
    """A column's values, if they are few enough for a scale and its codes."""
    most = 2 * LONGEST_SCALE
    if column.dtype.kind in "Mb" or len(column.array[:LOOKED_AT].unique()) > most:
        return None
    values = column.array.unique().dropna()
    return values.tolist() if 0 < len(values) <= most else None


def _is_scale(answers: np.ndarray) -> bool:
    """Whole numbers from 0, 1 or a little higher, or on both sides of zero, with few gaps."""
    if len(answers) < 2 or (answers % 1).any():
        return False
    low, high = answers[0], answers[-1]
    return bool((0 <= low <= 4 or low == -high) and high <= LONGEST_SCALE)


def _ends_in_nine(values: np.ndarray) -> bool:
    """Whether 8 or 9 follows a scale from 1 to 5 at most. In one column, that may be chance."""
    low, high = values[(values > 0) & (values < 8)], values[values >= 8]
    is_short = 2 <= len(low) == low[-1] <= 5
    return bool(is_short and len(high) and high[0] < 10 and 10 not in high)


def _codes(values: np.ndarray, has_nines: bool) -> np.ndarray:
    """Of a column's values in rising order, those that lie outside the scale of the rest."""
    outside = (values < 0) | np.isin(values, HIGH_CODES)
    if has_nines and _ends_in_nine(values):
        outside |= values >= 8
    if {-2, -1, 0} <= set(values):  # A scale that runs on below zero.
        outside = np.isin(values, (*HIGH_CODES, *FAR_CODES)) & (abs(values) > LONGEST_SCALE)
    negative, answers = values[outside & (values < 0)], values[~outside]
    is_whole_scale = _is_scale(answers) and answers[0] <= 2 and (np.diff(answers) <= 2).all()
    # -1, 0, 1 is a scale, and so is -2, -1, 1, 2. Beside 0 to 10, -1 is a code.
    runs_on = 0 in answers and -1 in negative and answers[-1] < 4
    mirrored = len(negative) > 0 and np.array_equal(-negative[::-1], answers[answers > 0])
    is_code = is_whole_scale and not (runs_on or mirrored or (values % 1).any())
    return values[outside] if is_code else values[:0]


def _other_codes(
    table: Table, names: Sequence[str], few: Mapping[str, Sequence[object]]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """In a survey, -99 among ages is a code too, and so is "Refused" among categories."""
    for name in names:
        codes: list[object] = []
        if table.types[name].kind == "text":
            codes = [own for own in few.get(name, ()) if _NOT_SURE.fullmatch(level_key(own))]
        elif table.types[name].kind == "number":
            values = table.frame[name].to_numpy(np.float64, na_value=np.nan)
            is_far = np.isin(values, (-1, *FAR_CODES))
            rest = values[~is_far & ~np.isnan(values)]
            if is_far.any() and len(rest) and rest.min() >= 0 and rest.max() > LONGEST_SCALE:
                found = np.unique(values[is_far])
                codes = found[(found < 0) | (found > 3 * rest.max())].tolist()
        if codes:
            yield name, written_codes(codes)


def _tick_boxes(table: Table, few: Mapping[str, Sequence[object]]) -> tuple[tuple[str, ...], ...]:
    """Neighbouring columns that each hold one value or nothing, and not all in the same rows."""
    lone = {
        name: table.types[name].kind
        for name, own in few.items()
        if len(own) == 1 and _is_tick(own[0]) and table.frame[name].hasnans
    }
    return tuple(
        names
        for _, names in runs(table, lone)
        if len({table.frame[name].isna().to_numpy().tobytes() for name in names}) > 1
    )


def _is_tick(value: object) -> bool:
    """Any text, 1, or the box's own number in its question."""
    return isinstance(value, str) or value in range(1, 100)


def _mostly_answered(table: Table, battery: Battery, ticks: Sequence[Sequence[str]]) -> list[str]:
    filled = {name: table.frame[name].notna().to_numpy() for name in battery.columns}
    if battery.columns in ticks:
        filled = dict.fromkeys(filled, np.any(list(filled.values()), axis=0))
    return [name for name, own in filled.items() if own.mean() >= 0.5]


def _is_weight(table: Table, name: str, is_survey: bool) -> bool:
    """A survey weight averages 1, or adds up to a population. A body weight does neither."""
    words = " ".join(name_words(f"{name} {table.variable_labels.get(name, '')}"))
    if table.types[name].kind != "number" or not _WEIGHT.search(words):
        return False
    column = table.frame[name]
    if not column.min() >= 0 or column.count() < 0.9 * len(column) or column.nunique() < 3:
        return False
    mean = column.mean()
    if _SAMPLING.search(words) and (is_survey or "survey" in words or "sampling" in words):
        return True
    if not is_survey:
        return bool(len(column) >= 100 and abs(mean - 1) < 0.001)
    return bool(0.5 < mean < 2 or (mean > 700 and column.std() > 0.3 * mean))
