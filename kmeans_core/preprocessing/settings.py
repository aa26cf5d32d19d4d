"""Everything that an analyst chooses."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np

from kmeans_core.engine import INITS, Init
from kmeans_core.engine.inputs import check_amount, check_k, check_option, check_whole
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.metrics import METRICS, Center, Metric, MetricName, metric_named
from kmeans_core.preprocessing.log_plan import RollUp, as_roll_up, day_of
from kmeans_core.tables.table import Table, check_columns, quoted
from kmeans_core.tables.values import positions, written_codes
from kmeans_core.wording import counted

Test = Literal["is", "is-not", "at-least", "at-most", "above", "below"]
TESTS: tuple[Test, ...] = get_args(Test)
LISTING_TESTS: tuple[Test, ...] = ("is", "is-not")  # The others compare with one value.


@dataclass(frozen=True)
class Filter:
    """A row counts if its cell passes. The values are only ever compared, never run."""

    column: str
    test: Test
    values: tuple[str | float, ...]  # A date is written as 2024-12-31.

    def __post_init__(self) -> None:
        given: Any = self.values
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        values = tuple(dict.fromkeys(map(_filter_value, given if listed else [given])))
        object.__setattr__(self, "column", str(self.column))
        object.__setattr__(self, "values", values)
        if self.test not in TESTS:
            raise InputError(f"Unknown test “{self.test}” in a filter. Use {', '.join(TESTS)}.")
        if not values or (len(values) > 1 and self.test not in LISTING_TESTS):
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


def as_filters(filters: Iterable[Any]) -> tuple[Filter, ...]:
    """From filters, or from (column, test, values) or a dict for each."""

    def made(given: Any) -> Filter:
        return Filter(**given) if isinstance(given, Mapping) else Filter(*given)

    return tuple(given if isinstance(given, Filter) else made(given) for given in filters)


def _filter_value(value: object) -> str | float:
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    if not math.isfinite(value):
        raise InputError(f"A filter cannot compare with {value}.")
    # A long id would lose its last digits as a float.
    return str(value) if isinstance(value, Integral) and abs(int(value)) > 2**53 else float(value)


class Edit(NamedTuple):
    """Clusters go by the numbers that they have just before the edit, counted from 1.

    A merged cluster takes the lower number, and the last cluster takes the one that is freed. The
    larger half of a split keeps its number, and the other comes last. "renumber" gives each
    cluster in turn its new number: a refit ends with one, to keep the model's numbers.
    """

    action: Literal["merge", "split", "renumber"]
    clusters: tuple[int, ...]

    def destinations(self, k: int) -> list[int]:
        """Where the rows of each of k clusters go, counted from 0.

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


def as_edits(edits: Iterable[Any]) -> tuple[Edit, ...]:
    """From pairs such as ("merge", [1, 2]) and ("split", [3])."""
    return tuple(_checked(action, clusters) for action, clusters in edits)


def cluster_count(k: int, edits: Iterable[Edit]) -> int:
    """How many clusters these edits leave of k."""
    for edit in edits:
        k = max(edit.destinations(k)) + 1
    return k


def _checked(action: Any, clusters: Iterable[object]) -> Edit:
    numbers = tuple(check_whole("A cluster's number", number, 1, MAX_K) for number in clusters)
    wanted = {"merge": 2, "split": 1, "renumber": max(numbers, default=1)}.get(action)
    if not len(numbers) == len(set(numbers)) == wanted:
        raise InputError(
            f"Cannot {action} {list(numbers)}. An edit merges two different clusters or splits "
            "one: ('merge', [1, 2]) or ('split', [3])."
        )
    return Edit(action, numbers)


Missing = Literal["keep", "drop"]
Scaling = Literal["standard", "minmax", "robust", "none"]
SCALES: tuple[Scaling, ...] = get_args(Scaling)
ROW_POSITIONS = ("start_rows", "set_aside", "bring_back")  # They mean nothing in another table.
# The settings that have no part in the fit.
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
# The settings that have no part in the matrix. Any other is taken to have one.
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
MAX_WHOLE = 2**53 - 1  # the largest that a browser or a JSON reader holds exactly


class RunOptions(TypedDict):
    """What `lloyd` and `kmeans` both take."""

    metric: MetricName
    center: Center | None
    max_iter: int
    tol: float


@dataclass(frozen=True)
class Settings:
    """One `Settings` on one table has one result. Lists and dicts are taken for the tuples."""

    features: tuple[str, ...]
    labels: tuple[str, ...] = ()  # shown beside rows, never part of a distance
    k: int = 3
    init: Init | tuple[tuple[float, ...], ...] = "k-means++"  # or k centres in original units
    metric: MetricName = "euclidean"
    seed: int = 0
    scale: Scaling = "standard"
    center: Center | None = None  # None takes the one that suits the metric
    search: bool = True
    max_iter: int = 300
    tol: float = 0.0
    start_rows: tuple[int, ...] = ()  # positions of the first picks; `init` picks the rest
    log: tuple[str, ...] = ()  # features to log-transform
    importance: tuple[tuple[str, float], ...] = ()  # feature: counts as this many columns
    orders: tuple[tuple[str, tuple[str, ...]], ...] = ()  # text feature: answers, lowest first
    weight: str | None = None  # the column that says how many copies a row counts as
    missing: Missing = "keep"  # "drop" leaves out every row with a blank feature
    set_aside: tuple[int, ...] = ()  # positions of rows to leave out
    bring_back: tuple[int, ...] = ()  # positions of rows that the reader flagged, but that count
    filters: tuple[Filter, ...] = ()  # A row counts if it passes them all.
    roll_up: RollUp | None = None  # With one, the other settings name the columns that it makes.
    amounts: tuple[str, ...] = ()  # columns to total by cluster, such as revenue
    add_amounts: bool = False  # whether they are parts of one whole, such as spend by product
    outcomes: tuple[str, ...] = ()  # columns whose rate or mean is compared, such as churn
    cap: tuple[str, ...] = ()  # features whose extreme values are pulled in, after any log
    numbering: tuple[int, ...] = ()  # the clusters' numbers, the largest first; only for this k
    min_size: float | None = None  # rows, or weight, in a cluster; a value below 1 is a share
    max_size: float | None = None
    missing_codes: tuple[tuple[str, tuple[str, ...]], ...] = ()  # column: what stands for a blank
    tick_boxes: tuple[tuple[str, ...], ...] = ()  # by question, columns in which a blank is a no
    center_rows: tuple[str, ...] = ()  # features from which each row's mean over them is taken
    ignore: tuple[str, ...] = ()  # columns that appear nowhere but in the exported rows
    titles: tuple[tuple[str, str], ...] = ()  # column: the words shown for it
    title: str | None = None  # of the report and the slides
    row_name: str | None = None  # what the rows are, in the plural: "customers"
    # column: each value, as text, with the words shown for it. Given as {"Q23": {2: "Renter"}}.
    value_labels: tuple[tuple[str, tuple[tuple[str, str], ...]], ...] = ()
    edits: tuple[Edit, ...] = ()  # merges and splits of the k clusters, in the order made
    outcome_levels: tuple[tuple[str, str], ...] = ()  # outcome: the value whose share leads
    typing_columns: int | None = None  # that the typing tool asks; None: the fewest that do as well
    typing_required: tuple[str, ...] = ()  # features that it always asks for
    typing_excluded: tuple[str, ...] = ()  # and never
    feature_codes: tuple[str, ...] = ()  # what stands for a blank in whatever is a feature
    confirmed: tuple[str, ...] = ()  # columns that were in doubt, and that the analyst has checked
    # New columns of years since a year or a date: ("Age", "Year of birth", "2024-12-31").
    ages: tuple[tuple[str, str, str], ...] = ()
    divide_by: tuple[tuple[str, str], ...] = ()  # feature: the column that it is a rate of
    curve: tuple[str, ...] = ()  # features, in order, that are compared by their shape, not level
    place: tuple[str, ...] = ()  # the features that are a latitude and a longitude

    def __post_init__(self) -> None:
        try:
            frozen = self._frozen_fields()
        except (TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                "Settings takes lists for its columns and rows, and dicts for importance and "
                f"orders: {error}."
            ) from error
        for name, value in frozen.items():
            object.__setattr__(self, name, value)
        self._check_options()

    def _frozen_fields(self) -> dict[str, object]:
        frozen: dict[str, object] = {
            "features": _names(self.features),
            "labels": _names(self.labels),
            "amounts": _names(self.amounts),
            "add_amounts": bool(self.add_amounts),
            "outcomes": _names(self.outcomes),
            "outcome_levels": tuple(
                (str(name), str(level).removesuffix(".0"))
                for name, level in dict(self.outcome_levels).items()
            ),
            "ages": tuple(
                (str(name), str(column), day_of(day).isoformat()) for name, column, day in self.ages
            ),
            "confirmed": _names(self.confirmed),
            "ignore": _names(self.ignore),
            "titles": tuple((str(name), str(title)) for name, title in dict(self.titles).items()),
            "value_labels": tuple(
                (str(name), _value_labels(labels))
                for name, labels in dict(self.value_labels).items()
                if labels
            ),
            "log": _names(self.log),
            "cap": _names(self.cap),
            "divide_by": tuple((str(name), str(by)) for name, by in dict(self.divide_by).items()),
            "curve": _names(self.curve),
            "place": _names(self.place),
            "center_rows": _names(self.center_rows),
            "tick_boxes": _questions(self.tick_boxes),
            "missing_codes": tuple(
                (str(name), own)
                for name, codes in dict(self.missing_codes).items()
                if (own := written_codes(codes))
            ),
            "feature_codes": written_codes(self.feature_codes),
            "weight": None if self.weight is None else str(self.weight),
            "k": check_k(self.k),
            "seed": _whole("seed", self.seed, 0),
            "max_iter": _whole("max_iter", self.max_iter, 0),
            "start_rows": tuple(_whole("A start row", row, 0) for row in self.start_rows),
            "set_aside": tuple(sorted({_whole("A row", row, 0) for row in self.set_aside})),
            "bring_back": tuple(sorted({_whole("A row", row, 0) for row in self.bring_back})),
            "filters": as_filters(self.filters),
            "roll_up": as_roll_up(self.roll_up),
            "numbering": tuple(_whole("A cluster's number", own, 1) for own in self.numbering),
            "typing_columns": self.typing_columns and _whole("Columns", self.typing_columns, 1),
            "typing_required": _names(self.typing_required),
            "typing_excluded": _names(self.typing_excluded),
            "edits": as_edits(self.edits),
            "search": bool(self.search),
            "tol": check_amount("tol", self.tol),
            "min_size": _size("min_size", self.min_size),
            "max_size": _size("max_size", self.max_size),
            "importance": tuple(
                (str(name), check_amount(f"The importance of “{name}”", value))
                for name, value in dict(self.importance).items()
            ),
            "orders": tuple(
                (str(name), tuple(map(str, order))) for name, order in dict(self.orders).items()
            ),
        }
        if not isinstance(self.init, str):
            frozen["init"] = _centers(self.init)
        return frozen

    def _check_options(self) -> None:
        options: list[tuple[str, object, tuple[str, ...]]] = [
            ("metric", self.metric, tuple(METRICS)),
            ("scale", self.scale, SCALES),
            ("center", "mean" if self.center is None else self.center, get_args(Center)),
            ("missing", self.missing, get_args(Missing)),
        ]
        if isinstance(self.init, str):
            options.append(("init", self.init, INITS))
        for name, value, known in options:
            check_option(name, value, known)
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
        """The metric's record."""
        return metric_named(self.metric)

    @property
    def limits_sizes(self) -> bool:
        return self.min_size is not None or self.max_size is not None

    @property
    def center_type(self) -> Center:
        return self.center or self.distance.center

    @property
    def run_options(self) -> RunOptions:
        return RunOptions(
            metric=self.distance.geometry,
            center=self.center_type,
            max_iter=self.max_iter,
            tol=self.tol,
        )

    @property
    def makes_columns(self) -> bool:
        """Whether the table that is clustered has other columns than the file."""
        return self.roll_up is not None or bool(self.ages)

    @property
    def all_missing_codes(self) -> dict[str, tuple[str, ...]]:
        """By column: its own codes and, for a feature, those of all features."""
        codes = dict(self.missing_codes)
        for name in self.features if self.feature_codes else ():
            codes[name] = written_codes([*codes.get(name, ()), *self.feature_codes])
        return codes

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that a setting names."""
        weight = [] if self.weight is None else [self.weight]
        tuned = [*self.log, *self.cap, *dict(self.importance), *dict(self.orders)]
        tuned += [*self.center_rows, *dict(self.missing_codes), *chain(*self.tick_boxes)]
        tuned += [*chain(*self.divide_by), *self.curve, *self.place]
        shown = [*self.labels, *self.amounts, *self.outcomes]
        return tuple(dict.fromkeys([*self.features, *shown, *weight, *tuned]))

    @property
    def divisors(self) -> tuple[str, ...]:
        """The columns that features are divided by."""
        return tuple(dict.fromkeys(by for name, by in self.divide_by if name in self.features))

    def within_features(self) -> "Settings":
        """With as much of its rates, curve and place as the features hold."""
        curve = tuple(name for name in self.curve if name in self.features)
        return replace(
            self,
            divide_by=tuple(pair for pair in self.divide_by if pair[0] in self.features),
            curve=curve if len(curve) > 1 else (),
            place=self.place if set(self.place) <= set(self.features) else (),
        )

    @cached_property
    def preparing(self) -> "Settings":
        """These settings with all that has no part in the matrix at its default."""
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
        for name in (own for own in self.amounts if table.types[own].kind != "number"):
            raise InputError(f"“{name}” does not hold numbers, so it cannot be totalled.")
        for role, names in (("a label", self.labels), ("the row weight", (self.weight,))):
            for name in (own for own in self.features if own in names):
                raise InputError(f"“{name}” cannot be both a feature and {role}. Pick one.")
        if (last := max(self.start_rows + self.set_aside, default=-1)) >= len(table.frame):
            raise InputError(f"There is no row {last + 1:,}: the table has {len(table.frame):,}.")
        if len(self.start_rows) > self.k:
            raise InputError(
                f"{len(self.start_rows)} start rows are picked, but k is {self.k}. "
                "Raise k or pick fewer."
            )


def _names(names: str | Iterable[object] | None) -> tuple[str, ...]:
    names = () if names is None else names
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))


def _questions(boxes: Iterable[str | Iterable[object]]) -> tuple[tuple[str, ...], ...]:
    """A plain list of columns is one question."""
    given = [boxes] if isinstance(boxes, str) else list(boxes)
    is_flat = all(isinstance(own, str) for own in given)
    return tuple(filter(None, [_names(given)] if is_flat else map(_names, given)))


def _value_labels(labels: Iterable[tuple[object, object]]) -> tuple[tuple[str, str], ...]:
    """A number is written as `as_categories` writes it: 2.0 as "2"."""
    pairs = dict(labels).items()
    return tuple((str(value).strip().removesuffix(".0"), str(words)) for value, words in pairs)


def _whole(name: str, value: object, least: int) -> int:
    return check_whole(name, value, least, MAX_WHOLE)


def _size(name: str, value: object) -> float | None:
    """Nothing is ever too small for a minimum of 0, nor small enough for such a maximum."""
    size = None if value is None else check_amount(name, value)
    if size == 0 and name == "max_size":
        raise InputError("max_size must be above 0: a size from 1 up, or a share below 1.")
    if name == "min_size" and size and size > MAX_WHOLE:
        raise InputError(f"min_size is {size:g}, and no table is that large.")
    return size or None


def _centers(centers: object) -> tuple[tuple[float, ...], ...]:
    try:
        return tuple(map(tuple, np.asarray(centers, np.float64).tolist()))
    except (TypeError, ValueError) as error:
        raise InputError("init must name a start, or give one row of numbers a centre.") from error
