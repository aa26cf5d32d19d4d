"""The first guess at each column's role, from its kind: a feature, a label, or neither."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from kmeans_core.preprocessing.log_plan import RollUp, default_features
from kmeans_core.selection.associations import is_nearly_constant, partners, restating, twins
from kmeans_core.selection.classifier import MEASURED, Column, ColumnKind, classify, named
from kmeans_core.selection.periods import periods_among
from kmeans_core.selection.surveys import FEWEST_LOOSE_ITEMS, Survey
from kmeans_core.tables.table import Table, quoted
from kmeans_core.tables.traits import GLANCE
from kmeans_core.tables.values import blanked, values_of, without_flagged

# One or two categories that go along with the measurements, such as a species, are what the
# clusters are checked against. This many that go along with each other describe the rows too.
QUESTIONS = 3
# This many ratings make a segmentation by themselves. Fewer need the tick boxes too.
AMPLE_RATINGS = 10
LABELS = 3  # At most this many names and ids become labels, and as many categories.

DISCRETE = ColumnKind.FLAG, ColumnKind.CODE, ColumnKind.CATEGORY
PLACE = ColumnKind.LATITUDE, ColumnKind.LONGITUDE
# What a table with nothing better is clustered on: the first of these groups that it has.
LAST_RESORTS = (
    (ColumnKind.YEAR, ColumnKind.DATE, ColumnKind.CALENDAR, ColumnKind.SPARSE, ColumnKind.RANK),
    (ColumnKind.OUTCOME,),
    (ColumnKind.ID, ColumnKind.COUNTER),
)


@dataclass(frozen=True)
class Roles:
    """What each column of a table is, and the part that the first guess gives it."""

    columns: Mapping[str, Column]  # what each is
    features: tuple[str, ...]
    labels: tuple[str, ...]
    left_out: dict[str, str]  # why each other column is no feature
    joined: tuple[str, ...] = ()  # the flags and categories that are features beside measurements
    survey: Survey = field(default_factory=Survey)

    @property
    def orders(self) -> tuple[tuple[str, tuple[str, ...]], ...]:
        return tuple(self.survey.orders.items())

    @property
    def place(self) -> tuple[str, ...]:
        """The latitude and the longitude, or nothing."""
        return tuple(name for kind in PLACE for name in named(self.columns, kind))

    def unbounded(self, features: Iterable[str]) -> tuple[str, ...]:
        """The features that a log or a cap could suit. A bounded one counts if it has a typo."""
        bounded = named(self.columns, ColumnKind.RATING, ColumnKind.TICK_BOX, *DISCRETE, *PLACE)
        return tuple(n for n in features if n not in bounded or self.columns[n].has_typo)


def guess_roles(table: Table, log_id: str | None = None) -> Roles:
    """The roles of a file's columns. In a log, `log_id` says whose line each row is."""
    columns, survey = classify(table)
    if log_id in named(columns, ColumnKind.MEASUREMENT):
        as_id = Column(ColumnKind.ID, "It says whose line each row is.", "It may be a measurement.")
        columns = {**columns, log_id: as_id}
    table = blanked(without_flagged(table), survey.codes)
    left_out = _redundant(table, columns)
    usable = {name: column for name, column in columns.items() if name not in left_out}
    wanted, joined = _features(table, usable, survey)
    features = tuple(name for name in columns if name in wanted)
    for name in usable.keys() - wanted:
        kind = columns[name].kind
        if kind in MEASURED:
            left_out[name] = "outside the batteries of questions, which are clustered on alone"
        elif kind in (ColumnKind.FLAG, ColumnKind.CODE):
            left_out[name] = f"{kind.value}, which would take over the fit"
        else:
            left_out[name] = kind.value
    labels = _labels(table, columns, wanted)
    return Roles(columns, features, labels, left_out, tuple(joined), survey)


def _labels(table: Table, columns: Mapping[str, Column], features: set[str]) -> tuple[str, ...]:
    """Names and ids, then categories. The first names the rows, so the most distinct leads."""
    glance, texts = table.frame.head(GLANCE), named(columns, ColumnKind.NAME)
    names = texts + named(columns, ColumnKind.ID)
    # A name says more than an id, even if a few rows share one.
    names.sort(key=lambda name: -glance[name].nunique() * (1.1 if name in texts else 1))
    categories = [name for name in named(columns, ColumnKind.CATEGORY) if name not in features]
    return tuple(name for name in names[:LABELS] + categories[:LABELS] if name not in features)


def rolled_roles(log: Table, plan: RollUp, rolled: Table) -> Roles:
    """The roles in a rolled-up log. What the roll-up made is a measurement, however it looks."""
    roles, features = guess_roles(rolled), default_features(plan, log, rolled)
    made = [name for name in rolled.types if name not in log.types]
    columns = {**roles.columns, plan.per: Column(ColumnKind.ID, "The lines are rolled up by it.")}
    columns |= dict.fromkeys(made, Column(ColumnKind.MEASUREMENT, "It is made from the lines."))
    left_out = dict.fromkeys(roles.features, "it describes the id, not what the id did")
    why = "the curve is compared instead" if plan.curve else "it adds little to the other measures"
    left_out |= roles.left_out | dict.fromkeys(made, why)
    left_out[plan.per] = ColumnKind.ID.value
    described = (name for name in (*roles.labels, *roles.joined) if name in log.types)
    return Roles(
        columns,
        features,
        tuple(dict.fromkeys((plan.per, *described))),
        {name: why for name, why in left_out.items() if name not in features},
        survey=Survey(orders=roles.survey.orders),
    )


def _redundant(table: Table, columns: Mapping[str, Column]) -> dict[str, str]:
    """The columns that would only mislead a fit, each with the reason."""
    reasons: dict[str, str] = {}
    # Clusters that were made from an outcome would seem to predict it.
    for outcome in named(columns, ColumnKind.OUTCOME):
        names = restating(table, outcome, named(columns, *MEASURED, *DISCRETE))
        reasons |= dict.fromkeys(names, f"it restates the outcome {quoted([outcome])}")
    measured = [name for name in named(columns, *MEASURED) if name not in reasons]
    if periods_among(measured):  # A curve needs all its periods, even similar or flat ones.
        return reasons
    numbers = [name for name in measured if table.types[name].kind == "number"]
    flat = [n for n in numbers if is_nearly_constant(values_of(table.frame[n]).numbers)]
    if len(measured) - len(flat) >= 2:
        why = "the same in nearly every row, so it would only cut off a sliver"
        reasons |= dict.fromkeys(flat, why)
    for name, twin in twins(table, [n for n in numbers if n not in flat]).items():
        reasons[name] = f"it restates {quoted([twin])}, which would then count twice"
    return reasons


def _features(
    table: Table, columns: Mapping[str, Column], survey: Survey
) -> tuple[set[str], list[str]]:
    """The features, and those of them that are flags or categories beside measurements."""
    measured, discrete = named(columns, *MEASURED), named(columns, *DISCRETE)
    if periods := periods_among(named(columns, ColumnKind.MEASUREMENT)):
        return {*periods.columns}, []
    # Where no battery has a stem, nothing says which ratings belong together.
    has_stems = any(battery.stem for battery in survey.batteries if battery.answers == "ratings")
    ratings = survey.items("ratings") if has_stems else list(survey.tops)
    ratings = [name for name in ratings if name in columns and _most_answer(table, [name])]
    questions = [battery.columns for battery in survey.batteries if battery.answers == "tick boxes"]
    boxes = []
    if len(ratings) < AMPLE_RATINGS:
        boxes = [name for names in questions if _most_answer(table, names) for name in names]
    others = len(named(columns, ColumnKind.MEASUREMENT))
    if len(ratings) + len(boxes) >= max(2 * others, FEWEST_LOOSE_ITEMS):
        return {*ratings, *boxes}, []
    if len(measured) >= 2:
        joined = _informative(table, discrete, named(columns, ColumnKind.FLAG), measured)
        return {*measured, *joined, *boxes}, joined
    if place := named(columns, *PLACE):
        return {*place}, []
    if len(ranks := named(columns, ColumnKind.RANK)) >= 2 and len(measured + discrete) < 2:
        return {*measured, *ranks}, []
    if len(discrete) < 2:
        measured = measured or [n for n in named(columns, ColumnKind.ID) if columns[n].doubt]
        if measured:  # A lone category beside a measurement is its label.
            discrete = named(columns, ColumnKind.FLAG, ColumnKind.CODE)
    last_resorts = (names for kinds in LAST_RESORTS if (names := named(columns, *kinds)))
    return set(measured + discrete + boxes or next(last_resorts, [])), []


def _most_answer(table: Table, question: Iterable[str]) -> bool:
    """Whether at least half of the rows have a value in one of these columns."""
    return bool(np.any([table.frame[name].notna() for name in question], axis=0).mean() >= 0.5)


def _informative(
    table: Table, discrete: list[str], flags: list[str], measurements: list[str]
) -> list[str]:
    """The flags, codes and categories that deserve a place beside the measurements."""
    if not flags and len(discrete) < min(QUESTIONS, len(measurements)):
        return []
    links = partners(table, discrete, measurements)
    together = sum(not set(others).isdisjoint(discrete) for others in links.values())
    if together >= QUESTIONS or len(links) >= len(measurements):
        return list(links)
    return [name for name in links if name in flags]
