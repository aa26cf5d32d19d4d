"""Everything that an analyst chooses."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np

from kmeans_core.engine import INITS, Init
from kmeans_core.engine.inputs import check_amount, check_k, check_option, check_whole
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.metrics import METRICS, Center, Metric, MetricName, metric_named
from kmeans_core.preprocessing.log_plan import RollUp, day_of
from kmeans_core.preprocessing.records import (
    Names,
    OptionalName,
    as_texts,
    convert_fields,
    distinct,
    optional,
)
from kmeans_core.tables.table import Table, check_columns, quoted
from kmeans_core.tables.values import positions, written_codes
from kmeans_core.wording import counted

Test = Literal["is", "is-not", "at-least", "at-most", "above", "below"]
TESTS: tuple[Test, ...] = get_args(Test)
LISTING_TESTS: tuple[Test, ...] = ("is", "is-not")  # The others compare with one value.
Missing = Literal["keep", "drop"]
Scaling = Literal["standard", "minmax", "robust", "none"]
SCALES: tuple[Scaling, ...] = get_args(Scaling)
ROW_POSITIONS = ("start_rows", "set_aside", "bring_back")  # valid only for their own table
# The settings that do not affect the fit.
DESCRIBING = (
    "labels",
    "amounts",
    "add_amounts",
    "outcomes",
    "outcome_levels",
    "ignore",
    "titles",
    "value_labels",
    "confirmed",
    "title",
    "row_name",
    "typing_columns",
    "typing_required",
    "typing_excluded",
)
# The settings that do not affect the matrix. All others are assumed to affect it.
AFTER_PREPARING = (
    *DESCRIBING,
    "k",
    "init",
    "seed",
    "center",
    "search",
    "max_iter",
    "tol",
    "start_rows",
    "numbering",
    "edits",
    "min_size",
    "max_size",
)
MAX_WHOLE = 2**53 - 1  # the largest integer that a browser or a JSON reader holds exactly


def _filter_values(values: Any) -> tuple[str | float, ...]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    return distinct(map(_filter_value, values if is_list else [values]))


def _filter_value(value: object) -> str | float:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    if not math.isfinite(value):
        raise InputError(f"A filter cannot compare with {value}.")
    # A long id would lose its last digits as a float.
    return str(value) if isinstance(value, Integral) and abs(int(value)) > 2**53 else float(value)


@dataclass(frozen=True)
class Filter:
    """Keeps the rows whose cell passes the test. The values are only compared, never executed."""

    column: Annotated[str, str]
    test: Test
    values: Annotated[tuple[str | float, ...], _filter_values]  # A date is written as 2024-12-31.

    def __post_init__(self) -> None:
        convert_fields(self)
        if self.test not in TESTS:
            raise InputError(f"Unknown test “{self.test}” in a filter. Use {', '.join(TESTS)}.")
        if not self.values or (len(self.values) > 1 and self.test not in LISTING_TESTS):
            count = "one or more values" if self.test in LISTING_TESTS else "one value"
            raise InputError(f"The filter “{self.column}” {self.test} takes {count}.")

    @property
    def texts(self) -> list[str]:
        return [value if isinstance(value, str) else f"{value:.15g}" for value in self.values]

    @property
    def words(self) -> str:
        test = {"is": "be", "is-not": "not be"}.get(self.test, f"be {self.test.replace('-', ' ')}")
        values = quoted(self.texts) if self.test in LISTING_TESTS else self.texts[0]
        if len(self.values) > 1:
            values = f"one of {values}"
        return f"{quoted([self.column])} must {test} {values}"


class Edit(NamedTuple):
    """A merge, a split or a renumbering, of clusters as they are numbered just before it.

    A merged cluster takes the lower number, and the last cluster takes the one that is freed. The
    larger half of a split keeps its number, and the other comes last. "renumber" gives each
    cluster in turn its new number: a refit ends with one, to keep the model's numbers.
    """

    action: Literal["merge", "split", "renumber"]
    clusters: tuple[int, ...]

    def destinations(self, k: int) -> list[int]:
        """The new label of each of k clusters after this edit. Labels count from 0.

        A split has k more entries, for the rows that are nearer to its second half.
        """
        labels, named = list(range(k)), [number - 1 for number in self.clusters]
        if max(named) >= k or (self.action == "renumber" and len(named) != k):
            raise InputError(f"Cannot {self}, out of {counted(k, 'cluster')}.")
        if self.action == "renumber":
            return named
        if self.action == "split":
            return labels + [k if label in named else label for label in labels]
        kept, freed = sorted(named)
        labels[k - 1] = freed
        labels[freed] = kept
        return labels

    def __str__(self) -> str:
        which = "cluster" if self.action == "split" else "clusters"
        between = " and " if self.action == "merge" else ", "
        return f"{self.action} {which} {between.join(map(str, self.clusters))}"


def cluster_count(k: int, edits: Iterable[Edit]) -> int:
    """The number of clusters after applying these edits to k clusters."""
    for edit in edits:
        k = max(edit.destinations(k)) + 1
    return k


def _edit(action: Any, clusters: Iterable[object]) -> Edit:
    numbers = tuple(check_whole("A cluster's number", number, 1, MAX_K) for number in clusters)
    wanted = {"merge": 2, "split": 1, "renumber": max(numbers, default=1)}.get(action)
    if not len(numbers) == len(set(numbers)) == wanted:
        raise InputError(
            f"Cannot {action} {list(numbers)}. An edit merges two different clusters or splits "
            "one: ('merge', [1, 2]) or ('split', [3])."
        )
    return Edit(action, numbers)


def _record(kind: type, given: Any) -> Any:
    """A `Filter` or a `RollUp` as it is, or from a dict or a list of its fields."""
    if isinstance(given, kind):
        return given
    return kind(**given) if isinstance(given, Mapping) else kind(*given)


def _each(convert: Callable[[Any], object]) -> Callable[[Any], tuple[object, ...]]:
    return lambda items: tuple(map(convert, items))


def _by_column(convert: Callable[[Any], object]) -> Callable[[Any], tuple[object, ...]]:
    return lambda pairs: tuple((str(name), convert(value)) for name, value in dict(pairs).items())


def _without_empty(pairs: Iterable[tuple[str, object]]) -> tuple[tuple[str, object], ...]:
    return tuple((name, value) for name, value in pairs if value)


def _whole(name: str, least: int = 0) -> Callable[[object], int]:
    return partial(check_whole, name, least=least, most=MAX_WHOLE)


def _level(value: object) -> str:
    """A value as `as_categories` writes it, so that 2.0 is "2"."""
    return str(value).strip().removesuffix(".0")


def _value_labels(labels: Any) -> tuple[tuple[str, str], ...]:
    return tuple((_level(value), str(words)) for value, words in dict(labels or ()).items())


def _questions(boxes: Iterable[str | Iterable[object]]) -> tuple[tuple[str, ...], ...]:
    """Tick boxes by question. A plain list of columns is one question."""
    given = [boxes] if isinstance(boxes, str) else list(boxes)
    questions = [given] if all(isinstance(box, str) for box in given) else given
    return tuple(filter(None, (distinct(as_texts(question)) for question in questions)))


def _age(age: tuple[object, object, object]) -> tuple[str, str, str]:
    name, column, day = age
    return str(name), str(column), day_of(day).isoformat()


def _importance(pairs: Any) -> tuple[tuple[str, float], ...]:
    given = dict(pairs).items()
    return tuple((str(n), check_amount(f"The importance of “{n}”", value)) for n, value in given)


def _size(name: str, value: object) -> float | None:
    """A size limit, or None for no limit, which is also what a minimum of 0 means."""
    size = None if value is None else check_amount(name, value)
    if size == 0 and name == "max_size":
        raise InputError("max_size must be above 0: a size from 1 up, or a share below 1.")
    if name == "min_size" and size and size > MAX_WHOLE:
        raise InputError(f"min_size is {size:g}, and no table is that large.")
    return size or None


def _init(init: object) -> str | tuple[tuple[float, ...], ...]:
    if isinstance(init, str):
        check_option("init", init, INITS)
        return init
    try:
        return tuple(map(tuple, np.asarray(init, np.float64).tolist()))
    except (TypeError, ValueError) as error:
        raise InputError("init must name a start, or give one row of numbers a centre.") from error


Positions = Annotated[tuple[int, ...], _each(_whole("A row")), set, sorted, tuple]
TextByColumn = Annotated[tuple[tuple[str, str], ...], _by_column(str)]
TextsByColumn = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Settings:
    """Equal settings on one table give equal results. Lists and dicts are converted to tuples."""

    features: Names
    labels: Names = ()  # shown beside rows, never part of a distance
    k: Annotated[int, check_k] = 3
    # A start's name, or k centres in original units.
    init: Annotated[Init | tuple[tuple[float, ...], ...], _init] = "k-means++"
    metric: MetricName = "euclidean"
    seed: Annotated[int, _whole("seed")] = 0
    scale: Scaling = "standard"
    center: Center | None = None  # None takes the one that suits the metric
    search: Annotated[bool, bool] = True
    max_iter: Annotated[int, _whole("max_iter")] = 300
    tol: Annotated[float, partial(check_amount, "tol")] = 0.0
    # Positions of the rows to use as the first starting centres; `init` picks the rest.
    start_rows: Annotated[tuple[int, ...], _each(_whole("A start row"))] = ()
    log: Names = ()  # features to log-transform
    importance: Annotated[tuple[tuple[str, float], ...], _importance] = ()  # A 2 counts twice.
    orders: Annotated[TextsByColumn, _by_column(_each(str))] = ()  # answers, lowest first
    weight: OptionalName = None  # the column that says how many copies a row counts as
    missing: Missing = "keep"  # "drop" leaves out every row with a blank feature
    set_aside: Positions = ()  # rows to leave out
    bring_back: Positions = ()  # rows to keep although the file reader flagged them
    filters: Annotated[tuple[Filter, ...], _each(partial(_record, Filter))] = ()  # all must pass
    # If set, the other settings refer to the columns of the rolled-up table.
    roll_up: Annotated[RollUp | None, optional(partial(_record, RollUp))] = None
    amounts: Names = ()  # columns to total by cluster, such as revenue
    add_amounts: Annotated[bool, bool] = False  # whether to add the amounts into one total
    outcomes: Names = ()  # columns whose rate or mean is compared, such as churn
    cap: Names = ()  # features whose extreme values are clipped, after any log
    # The number to give each cluster, from the largest cluster down. Ignored unless it has k items.
    numbering: Annotated[tuple[int, ...], _each(_whole("A cluster's number", 1))] = ()
    # Limits on a cluster's rows, or its total weight. A value below 1 is a share of the whole.
    min_size: Annotated[float | None, partial(_size, "min_size")] = None
    max_size: Annotated[float | None, partial(_size, "max_size")] = None
    # By column, the values that stand for a blank.
    missing_codes: Annotated[TextsByColumn, _by_column(written_codes), _without_empty] = ()
    # By question, columns in which a blank is a no.
    tick_boxes: Annotated[tuple[tuple[str, ...], ...], _questions] = ()
    center_rows: Names = ()  # features to centre by subtracting each row's mean over them
    ignore: Names = ()  # columns that appear nowhere but in the exported rows
    titles: TextByColumn = ()  # the words shown for a column
    title: str | None = None  # of the report and the slides
    row_name: str | None = None  # what the rows are, in the plural: "customers"
    # The words shown for a column's values. Given as {"Q23": {2: "Renter"}}.
    value_labels: Annotated[
        tuple[tuple[str, tuple[tuple[str, str], ...]], ...],
        _by_column(_value_labels),
        _without_empty,
    ] = ()
    # Merges and splits of the k clusters, in the order made: ("merge", [1, 2]), ("split", [3]).
    edits: Annotated[tuple[Edit, ...], _each(lambda pair: _edit(*pair))] = ()
    # For each outcome column, the value whose share is reported first.
    outcome_levels: Annotated[tuple[tuple[str, str], ...], _by_column(_level)] = ()
    # How many features the typing tool asks for. None takes the fewest that do as well as all.
    typing_columns: Annotated[int | None, lambda n: n and _whole("Columns", 1)(n)] = None
    typing_required: Names = ()  # features that it always asks for
    typing_excluded: Names = ()  # features that it never asks for
    feature_codes: Annotated[tuple[str, ...], written_codes] = ()  # missing codes for all features
    confirmed: Names = ()  # columns that were in doubt, and that the analyst has checked
    # New columns of years since a year or a date: ("Age", "Year of birth", "2024-12-31").
    ages: Annotated[tuple[tuple[str, str, str], ...], _each(_age)] = ()
    # Pairs of a feature and the column that it is divided by.
    divide_by: TextByColumn = ()
    curve: Names = ()  # features, in order, that are compared by their shape, not level
    place: Names = ()  # the features that are a latitude and a longitude

    def __post_init__(self) -> None:
        try:
            convert_fields(self)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                "Settings takes lists for its columns and rows, and dicts for importance and "
                f"orders: {error}."
            ) from error
        check_option("metric", self.metric, tuple(METRICS))
        check_option("scale", self.scale, SCALES)
        check_option("center", "mean" if self.center is None else self.center, get_args(Center))
        check_option("missing", self.missing, get_args(Missing))
        if sorted(self.numbering) != list(range(1, len(self.numbering) + 1)):
            raise InputError(f"numbering needs each number from 1 once, not {self.numbering}.")
        if len(self.place) not in (0, 2):
            raise InputError("A place is two columns: a latitude, then a longitude.")
        for name, by in self.divide_by:
            if name == by:
                raise InputError(f"“{name}” cannot be divided by itself.")
        for name, importance in self.importance:
            if not importance:
                raise InputError(f"The importance of “{name}” must be above 0.")
        for name, order in self.orders:
            if len(positions(order)) != len(order) or len(order) < 2:
                raise InputError(f"The order of “{name}” needs two or more answers, each once.")

    @property
    def distance(self) -> Metric:
        return metric_named(self.metric)

    @property
    def limits_sizes(self) -> bool:
        return self.min_size is not None or self.max_size is not None

    @property
    def center_type(self) -> Center:
        return self.center or self.distance.center

    @property
    def all_missing_codes(self) -> dict[str, tuple[str, ...]]:
        """The missing codes by column: `missing_codes`, plus `feature_codes` for each feature."""
        codes = dict(self.missing_codes)
        for name in self.features if self.feature_codes else ():
            codes[name] = written_codes([*codes.get(name, ()), *self.feature_codes])
        return codes

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns that the settings need in the table that is clustered."""
        weight = [] if self.weight is None else [self.weight]
        tuned = [*self.log, *self.cap, *dict(self.importance), *dict(self.orders)]
        tuned += [*self.center_rows, *dict(self.missing_codes), *chain(*self.tick_boxes)]
        tuned += [*chain(*self.divide_by), *self.curve, *self.place]
        shown = [*self.labels, *self.amounts, *self.outcomes]
        return distinct([*self.features, *shown, *weight, *tuned])

    @property
    def merges_and_splits(self) -> tuple[Edit, ...]:
        return tuple(edit for edit in self.edits if edit.action != "renumber")

    @property
    def divisors(self) -> tuple[str, ...]:
        """The columns that features are divided by."""
        return distinct(by for name, by in self.divide_by if name in self.features)

    def within_features(self) -> "Settings":
        """These settings without the rates, periods and place whose columns are not features."""
        curve = tuple(name for name in self.curve if name in self.features)
        return replace(
            self,
            divide_by=tuple(pair for pair in self.divide_by if pair[0] in self.features),
            curve=curve if len(curve) > 1 else (),
            place=self.place if set(self.place) <= set(self.features) else (),
        )

    @cached_property
    def preparing(self) -> "Settings":
        """These settings with every field that does not affect the matrix reset to its default."""
        defaults = {name: getattr(Settings, name) for name in AFTER_PREPARING}
        if self.distance.learned:
            del defaults["k"]
        return replace(self, **defaults)

    def without_positions(self) -> "Settings":
        cleared: dict[str, Any] = dict.fromkeys(ROW_POSITIONS, ())
        return replace(self, **cleared)

    def check(self, table: Table) -> None:
        """Refuse settings that do not fit the table that is clustered."""
        if not len(table.frame):
            raise InputError("The table has no rows.")
        if not self.features:
            raise InputError("Pick at least one feature: a column whose values differ by row.")
        check_columns(self.named_columns, table.types)
        if texts := [name for name in self.amounts if table.types[name].kind != "number"]:
            raise InputError(f"“{texts[0]}” does not hold numbers, so it cannot be totalled.")
        for role, names in (("a label", self.labels), ("the row weight", (self.weight,))):
            if both := [name for name in self.features if name in names]:
                raise InputError(f"“{both[0]}” cannot be both a feature and {role}. Pick one.")
        if (last := max(self.start_rows + self.set_aside, default=-1)) >= len(table.frame):
            raise InputError(f"There is no row {last + 1:,}: the table has {len(table.frame):,}.")
        if len(self.start_rows) > self.k:
            raise InputError(
                f"{len(self.start_rows)} start rows are picked, but k is {self.k}. "
                "Raise k or pick fewer."
            )
