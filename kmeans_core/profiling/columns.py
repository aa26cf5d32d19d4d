"""How the columns of a clustered table are shown: their values, summary forms and titles.

Profiles, names and rules get `Settings.ignore`, `.titles` and `.value_labels` applied from here.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from kmeans_core.memory import Memo
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import Columns, Stage
from kmeans_core.selection.classifier import ColumnKind, classify
from kmeans_core.selection.surveys import rating_tops
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table
from kmeans_core.tables.titles import as_words, short_titles
from kmeans_core.tables.traits import FEW_LEVELS, GLANCE, has_more_levels, is_year, name_words
from kmeans_core.tables.values import (
    SAYS_NO,
    SAYS_YES,
    Values,
    as_categories,
    dates_from,
    level_key,
    positions,
    values_of,
)
from kmeans_core.wording import number, shortened, with_unit

FormKind = Literal["number", "date", "year", "rank", "scale", "yes/no", "category"]
SAMPLE = 4_000  # rows in a sample, which is enough to tell a column's form
NAME_WIDTH, CARD_WIDTH = 36, 70  # most characters of a column's title in a name, and on a card
SCALE_TOPS = range(4, 8)  # scale lengths shown as top-box shares; on longer ones a mean says more
_STATISTIC = re.compile(r"(?i)^(?:total|average) (?!of |number )(?=\S+ \S)")
_RANK = re.compile(r"(?i)(?<!percentile )(?<![a-z])rank(ed|ing|s)?(?![a-z])|order of preference")
_UNINFORMATIVE = {
    ColumnKind.ID, ColumnKind.COUNTER, ColumnKind.NAME, ColumnKind.PAPERWORK, ColumnKind.EXPORTED,
    ColumnKind.CONSTANT,
}  # fmt: skip
_NOUNS = (
    "account", "borrower", "city", "client", "company", "country", "customer", "donor",
    "employee", "guest", "household", "member", "participant", "passenger", "patient", "player",
    "product", "respondent", "school", "shop", "shopper", "state", "store", "student",
    "subscriber", "supplier", "user",
)  # fmt: skip
_SHORT_NOUNS = {"cust": "customer", "resp": "respondent"}
_ID_NAME = re.compile(r"(?:id)?(\w+?)(?:id|no|num|number|name|key|code)?")


@dataclass(frozen=True)
class Form:
    """How a column is summarised: by its average, or by the share that gives an answer.

    A "scale" numbers its `answers` from 1. For a text "yes/no", `answers` holds the text for yes.
    """

    kind: FormKind
    answers: tuple[str, ...] = ()

    @property
    def boxes(self) -> int:
        """How many answers at each end of a scale are pooled, as in a top-two-box share."""
        return max(1, min(len(self.answers) // 2, (len(self.answers) + 2) // 3))

    @property
    def ends(self) -> tuple[str, str]:
        """A scale's two ends in its own words, such as "disagree" and "agree"."""
        low, high = self.answers[: self.boxes], self.answers[-self.boxes :]
        return _end_words(low, high), _end_words(high, low)


NUMBER, DATE, YEAR, RANK = Form("number"), Form("date"), Form("year"), Form("rank")
YES_NO, CATEGORY = Form("yes/no"), Form("category")


class ProfiledColumns:
    """Each column's values and titles. The pipeline reads them, so missing codes become blanks."""

    def __init__(self, table: Table, pipeline: Pipeline, settings: Settings) -> None:
        self.table, self.settings, self._pipeline = table, settings, pipeline
        self.features = {feature.name: feature for feature in pipeline.features}
        self._questions = {**table.variable_labels, **dict(settings.titles)}
        divisors = {by: self.question(by) for by in self.shown(settings.divisors)}
        self._questions |= {
            name: f"{self.question(name)} per {divisors.get(by, 'unit')}"
            for name, by in settings.divide_by
            if name in self.features
        }
        self._value_labels = {
            name: {level_key(value): words for value, words in labels}
            for name, labels in settings.value_labels
        }
        self._orders = {**table.orders, **{f.name: f.order for f in pipeline.features}}
        self._is_small = len(table.frame) <= SAMPLE
        self._whole_columns: dict[str, Values] = {}  # a cache, used only for a small table
        self._read_together = Memo(2)  # features that need each other, such as a curve's periods

    def shown(self, names: Iterable[str]) -> list[str]:
        """These columns, without the ignored ones."""
        return [name for name in names if name not in self.settings.ignore]

    @cached_property
    def shown_features(self) -> list[str]:
        """The features that profiles, names and rules may cite."""
        return self.shown(self.features) or list(self.features)

    @cached_property
    def others(self) -> list[str]:
        """The columns that describe rows but were not clustered on: no ids, and no free text."""
        kinds, used = classify(self.table)[0], {*self.features, self.settings.weight}

        def describes(name: str) -> bool:
            column, is_text = self.table.frame[name], self.table.types[name].kind == "text"
            names_rows = is_text and has_more_levels(column, len(column) // 2)
            return kinds[name].kind not in _UNINFORMATIVE and not names_rows

        return [name for name in self.shown(kinds) if name not in used and describes(name)]

    def form(self, name: str) -> Form:
        forms = self._feature_forms if name in self.features else self._other_forms
        return forms[name]

    def unit(self, name: str) -> str:
        """The unit of the values that `read` gives. For a curve's periods that can be "%"."""
        feature = self.features.get(name)
        return (feature.type if feature else self.table.types[name]).unit or ""

    def question(self, name: str) -> str:
        """The column's full title: the analyst's, or else the file's variable label or heading."""
        return self._questions.get(name) or name

    def written(self, name: str, value: float, digits: int = 4) -> str:
        """One of a feature's values, from `read`, as the analyst would write it."""
        feature = self.features[name]
        if levels := feature.slots or feature.order:  # Slots count from 0, and an order from 1.
            text = levels[int(value) - (0 if feature.slots else 1)]
        elif feature.type.kind == "date":
            text = str(dates_from(np.array([value]))[0]).removesuffix(" 00:00:00")
        else:
            text = with_unit(in_full(value, digits), self.unit(name))
        return shortened(self.level_words(name, text), 40)

    def is_worded(self, name: str) -> bool:
        """Whether the column holds numbers that value labels have turned into categories."""
        is_number = self.table.types[name].kind == "number"
        return is_number and name in self._value_labels and self.form(name) == CATEGORY

    def picked_level(self, name: str) -> str | None:
        """The words of the level that the analyst picked to lead this outcome, if any."""
        level = dict(self.settings.outcome_levels).get(name)
        return None if level is None else self.level_words(name, level)

    def level_words(self, name: str, level: str) -> str:
        """One of a column's values as it is shown: "Renter" for 2."""
        return self._value_labels.get(name, {}).get(level_key(level)) or level

    @cached_property
    def titles(self) -> dict[str, str]:
        """Each column's `question`, shortened to fit a table or a chart."""
        return self._worded(list(self.table.types), short_titles)

    @cached_property
    def words(self) -> dict[str, str]:
        """Each column's title for use in a sentence. Features need only differ from each other."""
        shorten = partial(as_words, width=CARD_WIDTH)
        words = self._worded(list(self.features), shorten)
        if len(self.features) < len(self.table.types):
            return self._worded(list(self.table.types), shorten) | words
        return words

    @cached_property
    def short_words(self) -> dict[str, str]:
        """Each feature's title in cluster names: shorter than `words`, and without units."""
        words = self._worded(list(self.features), partial(as_words, width=NAME_WIDTH, units=False))
        if len(words) > 2 and all(text.lower().startswith("average ") for text in words.values()):
            return {name: re.sub("(?i)average ", "", text) for name, text in words.items()}
        for name, text in words.items():  # Drop "total" or "average" if the rest is unambiguous.
            bare = _STATISTIC.sub("", text)
            if bare != text and sum(bare in other for other in words.values()) == 1:
                words[name] = bare
        return words

    @cached_property
    def row_name(self) -> str:
        """A plural noun for the rows, such as "customers", guessed from the id column's name."""
        roll_up = self.settings.roll_up
        for name in [roll_up.per] if roll_up else self.table.types:
            match = _ID_NAME.fullmatch("".join(name_words(name)))
            noun = _SHORT_NOUNS.get(match[1], match[1]) if match else ""
            if noun in _NOUNS and (roll_up or _is_unique(self.table.frame[name])):
                return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
        return "rows"

    def values(self, name: str, rows: Integers | None = None) -> Values:
        """The column as it is profiled: labelled levels, 1 and 0 for a yes/no, or numbers."""
        form, values = self.form(name), self.read(name, rows)
        if form == YES_NO:  # A no is written as 0 or as -1.
            return Values(values.numbers.clip(min=0))
        if form.kind == "yes/no":
            ticks = values.recode({level_key(form.answers[0]): 1}, 0)
            is_tick_box = len(self._text_levels(name)) <= 1  # There, a blank is a no.
            return Values(np.nan_to_num(ticks) if is_tick_box else ticks)
        if form != CATEGORY:
            return values
        if values.levels is None:
            values = as_categories(pd.Series(values.numbers))
        words = tuple(self.level_words(name, level) for level in values.levels or ())
        levels = tuple({level_key(text): text for text in words}.values())  # Two may share a label.
        if levels == values.levels:
            return values
        return Values(Values(values.numbers, words).recode(positions(levels)), levels)

    def read(self, name: str, rows: Integers | None = None) -> Values:
        """The column's values as numbers, days, positions in an order, or levels."""
        if not self._is_small:
            return self._read(name, rows)
        if name not in self._whole_columns:
            self._whole_columns[name] = self._read(name, None)
        whole = self._whole_columns[name]
        return whole if rows is None else whole.take(rows)

    def answers(self, name: str, rows: Integers | None, until: Stage = Stage.CODES) -> Values:
        """The column after the steps up to `until`: by default, without its missing codes."""

        def read(names: Iterable[str]) -> Columns:
            columns = {other: self.table.frame[other] for other in names}
            cells = {n: values_of(c if rows is None else c.take(rows)) for n, c in columns.items()}
            return self._pipeline.read(cells, until)

        beside = self.features[name].beside if name in self.features else ()
        if not beside:
            return read([name])[name]
        key = beside, None if rows is None else rows.tobytes(), until
        return self._read_together.get(key, lambda: read(self._pipeline.needed_for(beside)))[name]

    def _worded(
        self, names: Sequence[str], shorten: Callable[[list[str]], dict[str, str]]
    ) -> dict[str, str]:
        """Each column's `question`, shortened. Duplicates get the column's name appended."""
        questions = [self.question(name) for name in names]
        if len(set(questions)) < len(names):
            pairs = zip(questions, names, strict=True)
            questions = [q if questions.count(q) == 1 else f"{q} [{name}]" for q, name in pairs]
        return dict(zip(names, shorten(questions).values(), strict=True))

    def _read(self, name: str, rows: Integers | None) -> Values:
        values = self.answers(name, rows, Stage.LEVELS)
        if feature := self.features.get(name):
            return Values(values.numbers, feature.slots or None)
        if order := self._orders.get(name):
            return Values(values.recode(positions(order)) + 1)
        return values

    def _text_levels(self, name: str) -> tuple[str, ...]:
        """A text column's levels, or none if they are too many for it to be a yes/no."""
        if name in self.features:
            return self.features[name].slots
        column = self.table.frame[name]
        return () if has_more_levels(column, FEW_LEVELS) else values_of(column).levels or ()

    @cached_property
    def _feature_forms(self) -> dict[str, Form]:
        return self._forms(list(self.features), 2)

    @cached_property
    def _other_forms(self) -> dict[str, Form]:
        return self._forms([n for n in self.table.types if n not in self.features], FEW_LEVELS)

    def _forms(self, names: Sequence[str], most_codes: int) -> dict[str, Form]:
        """These columns' forms, found together since a rating scale is detected across columns."""
        forms: dict[str, Form] = {}
        numbers: dict[str, Floats] = {}
        count = len(self.table.frame)
        rows = None if self._is_small else np.linspace(0, count - 1, SAMPLE).astype(np.intp)
        for name in names:
            kind = self.table.types[name].kind
            if order := self._orders.get(name):
                forms[name] = Form("scale", order)
            elif kind == "date":
                forms[name] = DATE
            elif kind != "number" or (name in self.features and self.features[name].slots):
                forms[name] = _text_form(self._text_levels(name))
            else:
                numbers[name] = self.read(name, rows).numbers
        questions = {name: self.question(name) for name in numbers}
        forms |= _number_forms(numbers, questions, most_codes)
        for name in numbers:  # An amount that is nearly always zero can look like a flag.
            if rows is not None and forms[name] == YES_NO:
                forms |= _number_forms({name: pd.unique(self.read(name).numbers)}, questions, 0)
        for name in forms.keys() & {*self._value_labels, *dict(self.settings.outcome_levels)}:
            forms[name] = self._labelled_form(name, forms[name], numbers.get(name))
        return forms

    def _labelled_form(self, name: str, form: Form, numbers: Floats | None) -> Form:
        """The form of a column that has value labels, or an outcome level picked by the analyst."""
        codes = () if numbers is None else as_categories(pd.Series(numbers)).levels or ()
        all_worded = codes and all(self.level_words(name, code) != code for code in codes)
        is_coded = all_worded and not (name in self.features and form.kind == "scale")
        if form.kind == "yes/no" or is_coded:
            return CATEGORY
        return Form(form.kind, tuple(self.level_words(name, answer) for answer in form.answers))


def in_full(value: float, digits: int) -> str:
    """A number as it would be typed. What could be a year has no thousands separator."""
    figure = number(value, digits)
    return figure.replace(",", "") if 1900 <= value <= 2100 else figure


def _is_unique(column: pd.Series) -> bool:
    samples = column.head(GLANCE), column.iloc[:: 1 + len(column) // GLANCE]
    return all(sample.dropna().is_unique for sample in samples)


def _text_form(levels: Sequence[str]) -> Form:
    yes = [level for level in levels if level_key(level) in SAYS_YES]
    no = [level for level in levels if level_key(level) in SAYS_NO]
    if len(levels) == 2 and len(yes) == len(no) == 1:
        return Form("yes/no", tuple(yes))
    is_tick_box = len(levels) == 1 and not no  # An unticked box is a blank cell.
    return Form("yes/no", tuple(levels)) if is_tick_box else CATEGORY


def _number_forms(
    columns: Mapping[str, Floats], questions: Mapping[str, str], most_codes: int
) -> dict[str, Form]:
    """The forms of number columns, from the same rows of each.

    A column of up to `most_codes` different whole numbers is a category.
    """
    forms = dict.fromkeys(columns, NUMBER)
    distinct: dict[str, Floats] = {}  # the values of each column that could be a rating
    for name, cells in columns.items():
        if (cells > np.floor(cells)).any():  # All forms but NUMBER need whole numbers.
            continue
        present = cells[~np.isnan(cells)]
        codes = np.unique(present)
        if set(codes) <= {0, 1} or set(codes) == {-1, 1}:
            forms[name] = YES_NO
        elif codes[0] >= 1 and _RANK.search(questions[name]):
            forms[name] = RANK
        else:
            distinct[name] = codes
            if len(codes) <= min(most_codes, len(present) // 3):
                forms[name] = CATEGORY
            elif is_year(present):
                forms[name] = YEAR
    tops = rating_tops(distinct)
    for top in SCALE_TOPS:
        battery = [name for name in tops if tops[name] == top]
        # Items on one scale share a form. A scale from 0 may hold counts, so it gets means.
        if battery and np.median([distinct[name][0] for name in battery]) >= 1:
            scale = Form("scale", tuple(str(answer) for answer in range(1, top + 1)))
            ranked = len(battery) == top and _is_ranking(np.array([columns[n] for n in battery]))
            forms |= dict.fromkeys(battery, RANK if ranked else scale)
    return forms


def _is_ranking(answers: Floats) -> bool:
    """Whether over 90% of complete rows use each rank once. `answers` is (items, rows)."""
    complete = np.sort(answers[:, ~np.isnan(answers).any(axis=0)], axis=0)
    orderly = (np.diff(complete, axis=0) == 1).all(axis=0)
    return bool(orderly.sum() > 0.9 * len(orderly))


def _end_words(answers: Sequence[str], opposite: Sequence[str]) -> str:
    """The one word that these answers share and the other end lacks, or else all the answers."""
    words, others = ([set(level_key(a).split()) for a in end] for end in (answers, opposite))
    shared = set.intersection(*words)
    if len(answers) > 1 and len(shared) == 1 and not shared <= set.union(*others):
        return shared.pop()
    return " or ".join(answers) if len(answers) <= 2 else f"{answers[0]} to {answers[-1]}"
