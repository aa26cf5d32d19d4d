"""What marks a table as a survey: its scales, batteries, codes, tick boxes and metadata."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.selection.answers import answer_sets, inferred_order, natural_order, opinions
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.table import Table
from kmeans_core.tables.values import values_of, written_codes
from kmeans_core.wording import shortened

Answers = Literal["ratings", "yes or no", "tick boxes"]
Codes = dict[str, tuple[str, ...]]  # by column, the values that stand for no answer

LONGEST_SCALE = 10  # the highest answer on a rating scale
FEWEST_ITEMS = 3  # the fewest columns in a battery
FEWEST_LOOSE_ITEMS = 5  # the fewest where unrelated columns might share a range, such as 1 to 3
LOOKED_AT = 200  # rows that rule most columns out, before any is read in full
# What questionnaires write for no answer, far from any answer: -1, -9, 77, 98, 999, -9999.
FAR_CODE = re.compile(r"-[1-9]|-?(9+[6-9]|7{2,}|8{2,})")

# Q2_1, Q2a and Q2r1; "Which do you use? - Bus" and "Which do you use? [Bus]"; use_bus.
_STEMS = (
    re.compile(r"(?i)(\D{1,12}\d+)(?:[_.\[ -]\w+\]?|[a-z]\d*)"),
    re.compile(r"(.{8,}?)(?: - |: | \[|/).+", re.DOTALL),
    re.compile(r"([^\W_]{2,})_\w+"),
)
# Columns that Qualtrics, SurveyMonkey, LimeSurvey, Microsoft Forms and Kobo add, as lower-case
# letters and digits. `_SIGNATURE` identifies such a tool; `_PAPERWORK` could be in any table.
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


@dataclass(frozen=True)
class Battery:
    """Neighbouring columns that ask one question about several things."""

    stem: str  # empty if its columns' names share none
    columns: tuple[str, ...]
    answers: Answers

    @property
    def title(self) -> str:
        first, last = (shortened(self.columns[at], 20) for at in (0, -1))
        name = shortened(self.stem, 44) or f"{first} to {last}"
        return f"{name} ({len(self.columns)}, {self.answers})"


@dataclass(frozen=True)
class Survey:
    """The signs of a survey in a table. It is empty for a table that has none."""

    is_survey: bool = False  # whether questions are most of the table
    batteries: tuple[Battery, ...] = ()
    tops: Mapping[str, int] = field(default_factory=dict)  # of each rating's scale
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of worded ratings
    inferred: frozenset[str] = frozenset()  # ratings whose order comes from `inferred_order`
    codes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # by column, what stands for no answer
    possible_codes: Codes = field(default_factory=dict)  # codes that could also be real answers
    ticks: tuple[tuple[str, ...], ...] = ()  # by question, the boxes that are filled or blank
    paperwork: tuple[str, ...] = ()  # the survey tool's own columns
    weight: str | None = None

    def items(self, answers: Answers) -> list[str]:
        batteries = (battery for battery in self.batteries if battery.answers == answers)
        return [name for battery in batteries for name in battery.columns]


def survey_of(table: Table) -> Survey:
    paperwork = _paperwork(list(table.types))
    names = [name for name in table.types if name not in paperwork]
    levels = {name: values for name in names if (values := _few_values(table.frame[name]))}
    numeric = [name for name in levels if table.types[name].kind == "number"]
    numbers = {name: np.sort(np.array(levels[name], float)) for name in numeric}
    has_nines = sum(map(_ends_in_nine, numbers.values())) >= FEWEST_ITEMS
    off_scale = {name: _off_scale(values, has_nines) for name, values in numbers.items()}
    scales = {name: values[~off_scale[name]] for name, values in numbers.items()}

    # A column that the file declares nominal is never a scale.
    nominal = {name for name, level in table.measurement_levels.items() if level == "nominal"}
    orders, inferred = _orders(table, [name for name in levels if name not in nominal])
    scales |= {name: np.arange(len(order)) + 1.0 for name, order in orders.items()}
    scales = {n: scale for n, scale in scales.items() if is_scale(scale) and n not in nominal}
    ticks = _tick_boxes(table, levels)
    batteries, tops = _batteries(table, scales, ticks)

    asked = {name for battery in batteries for name in battery.columns}
    unscaled = [name for name in names if name not in scales and name not in asked]
    others = [name for name in unscaled if table.types[name].kind == "number"]
    is_survey = bool(paperwork) or len(asked) >= max(FEWEST_ITEMS, len(others))
    codes = {
        name: written_codes(numbers[name][off]) for name, off in off_scale.items() if off.any()
    }
    codes |= _other_codes(table, unscaled, levels, is_survey)
    # -1 may be a basement and 9 a count, unless a survey or a battery has them. -99 is neither.
    coded = asked.intersection(codes)
    sure = {
        name: values
        for name, values in codes.items()
        if is_survey or (name in coded and len(coded) > 1) or min(abs(float(v)) for v in values) > 9
    }
    possible = {name: codes[name] for name in codes if name not in sure}
    possible |= _rare_zeros(table, [name for name in tops if name in numbers], tops)
    return Survey(
        is_survey=is_survey,
        batteries=batteries,
        tops=tops,
        orders=orders,
        inferred=inferred,
        codes=tuple(sure.items()),
        possible_codes=possible,
        ticks=ticks,
        paperwork=paperwork,
    )


def is_scale(answers: Floats) -> bool:
    """Whether sorted values are small whole numbers that start at 0 to 4, or at minus their top."""
    if len(answers) < 2 or (answers % 1).any():
        return False
    low, high = answers[0], answers[-1]
    return bool((0 <= low <= 4 or low == -high) and high <= LONGEST_SCALE)


def rating_tops(columns: Mapping[str, Floats], *, are_related: bool = False) -> dict[str, int]:
    """The top of each column's rating scale, if it shares one. Takes sorted distinct values.

    A column in which nobody gave top marks counts too. If the columns are known to belong together,
    even a few of them make a scale from 1 to 3.
    """
    scales = {name: answers for name, answers in columns.items() if is_scale(answers)}
    highs = {name: int(scale[-1]) for name, scale in scales.items() if scale[-1] - scale[0] > 1}
    uses = Counter(highs.values())
    tops = highs | {n: high + 1 for n, high in highs.items() if uses[high + 1] >= 2 * uses[high]}
    items = Counter(tops.values()) if are_related else uses
    return {
        name: top
        for name, top in tops.items()
        if items[top] >= (FEWEST_ITEMS if top > 3 or are_related else FEWEST_LOOSE_ITEMS)
    }


def _batteries(
    table: Table, scales: Mapping[str, Floats], ticks: Sequence[tuple[str, ...]]
) -> tuple[tuple[Battery, ...], dict[str, int]]:
    """The batteries, and the top of each rating's scale. A lone rating must reach that top."""
    tops = {name: top for name, top in rating_tops(scales).items() if top == scales[name][-1]}
    batteries = [Battery(_stem(boxes[0]), boxes, "tick boxes") for boxes in ticks]
    answers = {name: _answers(scale) for name, scale in scales.items()}
    runs = _runs(table, answers)
    for stem, names in runs:
        kind = answers[names[0]]
        if kind == "ratings":
            shared = rating_tops({name: scales[name] for name in names}, are_related=bool(stem))
            tops |= shared
            groups = [tuple(n for n in shared if shared[n] == top) for top in {*shared.values()}]
            # Where batteries have stems, neighbours without one are likely separate questions.
            if not stem and any(other for other, _ in runs):
                groups = [group for group in groups if len(group) >= FEWEST_LOOSE_ITEMS]
            batteries += [Battery(stem, group, kind) for group in groups]
        elif stem or (kind == "tick boxes" and len(names) >= FEWEST_ITEMS):
            batteries.append(Battery(stem, names, kind))
    batteries.sort(key=lambda battery: table.frame.columns.get_loc(battery.columns[0]))
    return tuple(batteries), tops


def _answers(scale: Floats) -> Answers:
    if scale.tolist() == [-1, 1]:
        return "tick boxes"
    return "ratings" if scale[-1] - scale[0] > 1 else "yes or no"


def _stem(name: str) -> str:
    """The part of a name that a battery's items share, such as Q2 in Q2_1; or nothing."""
    return next((match[1] for pattern in _STEMS if (match := pattern.fullmatch(name))), "")


def _runs(table: Table, kinds: Mapping[str, object]) -> list[tuple[str, tuple[str, ...]]]:
    """Neighbouring columns of one kind, each run with the stem that it shares or else with ""."""
    runs: list[tuple[str, tuple[str, ...]]] = []
    for kind, neighbours in groupby(table.types, kinds.get):
        if kind is not None:
            stems = {name: _stem(name) for name in neighbours}
            for stem, alike in groupby(list(stems), stems.__getitem__):
                names = list(alike)
                stems |= dict.fromkeys(names, stem if len(names) >= FEWEST_ITEMS else "")
            runs += [(stem, tuple(run)) for stem, run in groupby(stems, stems.__getitem__)]
    return runs


def _orders(table: Table, names: Collection[str]) -> tuple[Codes, frozenset[str]]:
    """The order of each worded scale, and the columns whose order had to be inferred."""
    orders = {name: order for name, said in table.orders.items() if (order := opinions(said))[1:]}
    inferred: set[str] = set()
    for shared in answer_sets(table, [name for name in names if name not in orders]):
        if len(shared.columns) < FEWEST_ITEMS:
            continue
        if order := natural_order(shared.answers):
            orders |= dict.fromkeys(shared.columns, order)
        elif order := inferred_order(table, shared):
            orders |= dict.fromkeys(shared.columns, order)
            inferred.update(shared.columns)
    return orders, frozenset(inferred)


def _paperwork(names: Sequence[str]) -> tuple[str, ...]:
    """The columns that a survey tool added, if one of them identifies such a tool."""
    keys = {name: re.sub(r"[\W_]", "", name.lower()) for name in names}
    signs = [name for name in names if _SIGNATURE.fullmatch(keys[name])]
    columns = tuple(name for name in names if name in signs or _PAPERWORK.fullmatch(keys[name]))
    return columns if signs and len(columns) > 2 else ()


def _few_values(column: pd.Series) -> list[object]:
    """A column's values, if they are few enough for a scale and its codes."""
    most = 2 * LONGEST_SCALE
    if column.dtype.kind in "Mb" or len(column.array[:LOOKED_AT].unique()) > most:
        return []
    values = column.array.unique().dropna()
    return values.tolist() if len(values) <= most else []


def _ends_in_nine(values: Floats) -> bool:
    """Whether 8 or 9 follows a scale from 1 to 5 at most. In one column, that may be chance."""
    low, high = values[(values > 0) & (values < 8)], values[values >= 8]
    is_short = 2 <= len(low) == low[-1] <= 5
    return bool(is_short and len(high) and high[0] < 10 and 10 not in high)


def _off_scale(values: Floats, has_nines: bool) -> np.ndarray:
    """Which of a column's sorted distinct values are missing codes, where the rest form a scale."""
    off = np.array([bool(FAR_CODE.fullmatch(f"{value:g}")) for value in values])
    if has_nines and _ends_in_nine(values):
        off |= values >= 8
    # -1, 0, 1 is a scale, and so is -2, -1, 1, 2. Beside 0 to 10, -1 is a code.
    top = values[~off].max(initial=0)
    if {-2, -1, 0} <= {*values} or (top < 4 and -1 in values and {0, -top} & {*values}):
        off &= abs(values) > 5
    scale = values[~off]
    is_gapless = is_scale(scale) and scale[0] <= 2 and (np.diff(scale) <= 2).all()
    return np.asarray(off & is_gapless)


def _other_codes(
    table: Table, names: Sequence[str], levels: Mapping[str, list[object]], is_survey: bool
) -> Codes:
    """The codes outside any scale: -99 among ages and, in a survey, -1, 999 and "Refused"."""
    codes: dict[str, Collection[object]] = {}
    for name in names:
        kind = table.types[name].kind
        if kind == "text" and is_survey:
            answers = [str(answer) for answer in levels.get(name, ())]
            codes[name] = [answer for answer in answers if answer not in opinions(answers)]
        elif kind == "number" and (is_survey or table.frame[name].min() in (-99, -999, -9999)):
            values = np.unique(values_of(table.frame[name].dropna()).numbers)
            ends = [*values[:3], *values[-3:]]
            far = {end for end in ends if not 0 < end < 100 and FAR_CODE.fullmatch(f"{end:g}")}
            rest = values[~np.isin(values, list(far))]
            if len(rest) and rest[0] >= 0 and rest[-1] > LONGEST_SCALE:
                codes[name] = sorted(code for code in far if code < 0 or code > 3 * rest[-1])
    return {name: written_codes(values) for name, values in codes.items() if values}


def _rare_zeros(table: Table, names: Sequence[str], tops: Mapping[str, int]) -> Codes:
    """A rare 0 on scales up to 5 or 7, which seldom start there. It may mean "does not apply"."""
    ratings = table.frame[[name for name in names if tops[name] in (5, 7)]]
    zeros = (ratings == 0).sum()
    if zeros.sum() >= (ratings == 1).sum().sum() / 2 or (ratings.min() < 0).all():
        return {}
    return {str(name): ("0",) for name in zeros.index[zeros > 0]}


def _tick_boxes(table: Table, levels: Mapping[str, list[object]]) -> tuple[tuple[str, ...], ...]:
    """Neighbouring columns that each hold one value or nothing, and not all in the same rows."""
    lone = {
        name: table.types[name].kind
        for name, (tick, *others) in levels.items()
        # A tick is any text, 1, or the box's own number in its question.
        if not others and (isinstance(tick, str) or tick in range(1, 100))
        if table.frame[name].hasnans
    }
    return tuple(
        names
        for _, names in _runs(table, lone)
        if len({table.frame[name].isna().to_numpy().tobytes() for name in names}) > 1
    )
