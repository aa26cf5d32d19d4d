"""Single rows: the typical, the borderline, the far-out, one that is looked for, and its peers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from numbers import Integral

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_core.engine import nearest_two
from kmeans_core.errors import InputError
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import Matrix, as_compared
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.segments import Segments
from kmeans_core.tables.statistics import Floats, Integers, Mask, group_centers, smallest
from kmeans_core.tables.table import Table
from kmeans_core.threads import run_parallel
from kmeans_core.wording import capitalized, counted, number, shortened

BORDERLINE = 0.1  # The second centre is less than this much farther, relative to its distance.
FAR_OUT = 2.5  # times the cluster's mean distance
TINY_SHARE, TINY_ROWS = 0.02, 5  # A cluster within either may be outliers rather than a group.
NAMED_ROWS = NAMED_FEATURES = 3  # in one sentence
LEAST_PULL = 0.25  # A feature is named if it has this share of the strongest one's pull.
_ROW_NUMBER = re.compile(r"(row\s*|#)?([0-9][0-9,]{0,11})")
_NUMBER = re.compile(r"(-?)[$€£¥]? ?([0-9][0-9,]*\.?[0-9]*|\.[0-9]+) ?[%$€£¥]?")
# The ways in which a row can match a search, the likeliest first.
_LABEL, _POSITION, _CELL, _IN_LABEL, _IN_CELL, _NO_MATCH = range(6)


def row_labels(table: Table, names: Sequence[str], rows: Integers) -> list[str]:
    """What to call these rows, no two alike: these columns' cells, and a number if need be."""
    numbers = [f"row {row + 1:,}" for row in rows.tolist()]
    if not names:
        return numbers
    cells = [
        [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in column]
        for column in (table.frame[n].take(rows).astype(object).fillna("") for n in names)
    ]
    if table.types[names[0]].kind == "number":
        cells[0] = [f"{shortened(names[0], 16)} {cell}" for cell in cells[0]]
    texts = [shortened(", ".join(filter(None, parts)), 60) for parts in zip(*cells, strict=True)]
    uses, are_names = Counter(texts), _tells_rows_apart(table, names[0])
    return [
        number if not text else text if are_names and uses[text] == 1 else f"{text} ({number})"
        for text, number in zip(texts, numbers, strict=True)
    ]


def naming_column(segments: Segments) -> list[str]:
    """The first label that tells rows apart, as an id or a name does: a list of one, or none."""
    labels = segments.columns.shown(segments.settings.labels)
    return list(islice((name for name in labels if _tells_rows_apart(segments.table, name)), 1))


def row_names(segments: Segments, rows: Integers) -> list[str]:
    return row_labels(segments.table, naming_column(segments), rows)


def _tells_rows_apart(table: Table, name: str) -> bool:
    first = table.frame[name].head(200)
    return bool(2 * first.nunique() > len(first))


def row_table(segments: Segments, rows: Integers) -> pd.DataFrame:
    """These rows for reading, indexed from 1: labels, the added columns, then features."""
    frame, settings = segments.table.frame, segments.settings
    shown = dict(zip(frame.columns, names_beside_added(list(frame.columns)), strict=True))
    labels, features = (
        frame[names].take(rows).rename(columns=shown).reset_index(drop=True)
        for names in map(segments.columns.shown, (settings.labels, settings.features))
    )
    added = segments.placement.take(rows).columns(segments.names).dropna(axis=1, how="all")
    return pd.concat([labels, added, features], axis=1).set_axis(pd.Index(rows + 1, name="Row"))


def nearest_first(segments: Segments, label: int, limit: int) -> Integers:
    """A cluster's rows, the most typical first. Rows with blanks only seem near, so come last."""
    placement = segments.placement
    rows = np.flatnonzero(placement.labels == label)
    distances = placement.distances[rows]
    penalty = placement.screening.blanks[rows] * distances.max(initial=0) * 2
    return rows[smallest(distances + penalty, limit)]


def borderline_rows(segments: Segments, limit: int) -> tuple[Integers, int]:
    """The rows nearly as close to a second centre, closest call first, and how many there are."""
    placement = segments.placement
    with np.errstate(invalid="ignore"):
        closeness = placement.margins / (placement.distances + placement.margins)
    rows = np.flatnonzero(closeness < BORDERLINE)
    return rows[smallest(closeness[rows], limit)], len(rows)


def far_out_rows(segments: Segments, limit: int) -> tuple[Integers, int]:
    """The rows far from their own centre, farthest first, and how many there are."""
    placement = segments.placement
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = placement.distances / _mean_distances(segments)[placement.labels]
    rows = np.flatnonzero(ratios > FAR_OUT)
    return rows[smallest(-ratios[rows], limit)], len(rows)


@dataclass(frozen=True, eq=False)
class Outliers:
    """Rows that the analyst may want to set aside, and why."""

    rows: Integers
    sentence: str


def outliers(segments: Segments) -> Outliers | None:
    """A handful of rows that took a cluster for themselves or, failing that, had to be capped."""
    if len(labels := _outlying_clusters(segments)):
        rows = np.flatnonzero(np.isin(segments.placement.labels, labels))
        numbers = " and ".join(str(label + 1) for label in labels)
        which = f"Clusters {numbers} hold" if len(labels) > 1 else f"Cluster {numbers} holds"
        named = _listed(row_names(segments, rows[:NAMED_ROWS]), len(rows))
        return Outliers(
            rows,
            f"{which} only {segments.counted(len(rows))}, far from the rest: {named}. Mistakes, "
            "or totals of other rows, are best set aside.",
        )
    far = {int(row): name for name, rows in segments.far_cells.items() for row in rows[:1000]}
    # More than a handful are the column's long tail, and no mistake.
    if not 0 < len(far) <= max(TINY_ROWS, TINY_SHARE * min(1000, segments.counts.sum())):
        return None
    rows = np.array(sorted(far))
    cells = [
        f"{name}, in {_cell(segments, far[row], row)}"
        for name, row in zip(row_names(segments, rows[:NAMED_ROWS]), rows.tolist(), strict=False)
    ]
    return Outliers(
        rows,
        f"Far beyond all other values: {_listed(cells, len(rows))}. The fit caps such values, and "
        "the cards give medians for their columns.",
    )


def _outlying_clusters(segments: Segments) -> Integers:
    """Tiny clusters that lie far from the rest and are no tight group of their own."""
    counts = segments.counts
    tiny = counts <= min(max(TINY_ROWS, TINY_SHARE * counts.sum()), counts.mean() / 3)
    if not tiny.any():
        return np.flatnonzero(tiny)
    centers, spreads = segments.fit.centers, _mean_distances(segments)
    hosts = nearest_two(centers[tiny], centers[~tiny], metric=segments.settings.distance.geometry)
    host_spreads = spreads[~tiny][hosts.labels]
    scattered = (counts[tiny] <= TINY_ROWS) | (spreads[tiny] > host_spreads)
    return np.flatnonzero(tiny)[scattered & (hosts.distances > FAR_OUT * host_spreads)]


def _listed(texts: Sequence[str], count: int) -> str:
    """The first few of `count` things, and how many more there are."""
    more = f" and {count - len(texts):,} more" if count > len(texts) else ""
    return "; ".join(texts) + more


def _mean_distances(segments: Segments) -> Floats:
    nearest, weights = segments.nearest, segments.matrix.weights
    return group_centers(nearest.distances, weights, nearest.labels, segments.k, "mean")


def matching_rows(table: Table, text: str, settings: Settings) -> Integers:
    """The rows that `text` could mean, likeliest first. Neither letter case nor accents count.

    "row 12" means that row alone. A column's name may come first, as in "ID 8724".
    """
    wanted = _fold(text)
    ranks = np.full(len(table.frame), _NO_MATCH, np.int8)
    if match := _ROW_NUMBER.fullmatch(wanted):
        row = int(match[2].replace(",", ""))
        ranks[row - 1 : row] = _POSITION
        if wanted.startswith("row"):
            return np.flatnonzero(ranks == _POSITION)
    labels, value_labels = settings.labels, dict(settings.value_labels)
    headings = _folded(pa.array([shortened(name, 16) for name in table.types])).to_pylist()
    for name, heading in zip(table.types, headings, strict=True):
        cells = {wanted, wanted.removeprefix(f"{heading} ")}
        coded = value_labels.get(name, ())
        cells |= {_fold(code) for code, words in coded if _fold(words) in cells}
        for cell in cells:
            whole, partial = _matches(table, name, cell)
            ranks[whole] = np.minimum(ranks[whole], _LABEL if name in labels else _CELL)
            ranks[partial] = np.minimum(ranks[partial], _IN_LABEL if name in labels else _IN_CELL)
    rows = np.flatnonzero(ranks < _NO_MATCH)
    return rows[np.argsort(ranks[rows], kind="stable")]


def _matches(table: Table, name: str, text: str) -> tuple[Mask, Mask]:
    """Which cells equal the text, and which contain it, as they are shown or were written."""
    column, kind = table.frame[name], table.types[name].kind
    whole, partial = np.zeros((2, len(column)), bool)
    if kind == "boolean" or (kind != "text" and not re.search("[0-9]", text)):
        return whole, partial
    spellings = [table.cells[name]] if pa.types.is_string(table.cells[name].type) else []
    if kind == "number":
        if match := _NUMBER.fullmatch(text):
            whole = (column == float(match[1] + match[2].replace(",", ""))).to_numpy(bool)
    elif kind == "date" or not spellings:
        spellings.append(pa.array(column.astype("str")))
    # Part of a number is no match, and nor is a lone figure in a date.
    in_part = kind == "text" or (kind == "date" and not text.isdigit())
    for cells in map(_folded, spellings):
        whole = whole | np.asarray(pc.equal(cells, text).fill_null(False))
        if in_part:
            partial |= np.asarray(pc.match_substring(cells, text).fill_null(False))
    return whole, partial


def _fold(text: str) -> str:
    return str(_folded(pa.array([text.strip()]))[0].as_py())


def _folded(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The texts in small letters and without accents."""
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return pc.ascii_lower(texts)
    return pc.utf8_lower(
        pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Mn}", "")
    )


def pulls(segments: Segments, row: int) -> dict[str, float]:
    """By feature, how much of the row's lead over its next nearest centre is owed to it.

    That is what the lead would lose if the feature stood halfway between the two centres.
    """
    matrix, metric = segments.matrix, segments.settings.distance
    pipeline, point = matrix.pipeline, matrix.row_points[row]
    nearest = segments.nearest
    centers = segments.fit.centers[[nearest.labels[point], nearest.second[point]]]
    centers = as_compared(centers, metric.name)
    position = pipeline.unmixed(as_compared(matrix.X[[point]], metric.name))[0]
    halfway = pipeline.unmixed(centers).mean(axis=0)
    trials = np.tile(position, (len(pipeline.spans) + 1, 1))
    for trial, span in zip(trials, pipeline.spans, strict=False):
        trial[span] = np.where(np.isnan(position[span]), np.nan, halfway[span])
    trials = reduce(lambda X, step: step.transform(X), pipeline.matrix_steps, trials)
    near, far = (np.nansum(np.abs(trials - center) ** metric.power, axis=1) for center in centers)
    leads = far - near
    return dict(zip(pipeline.types, (leads[-1] - leads[:-1]).tolist(), strict=True))


def why_here(segments: Segments, row: int) -> str:
    """Why a row is in its cluster, as the rest of a sentence that begins with the row's name."""
    screening, point = segments.matrix.screening, segments.matrix.row_points[row]
    if point < 0:
        return f"is left out: {screening.reasons[screening.status[row] - 1]}."
    if segments.k == 1:
        return "is in the only cluster."
    nearest = segments.nearest
    home, second = segments.called(nearest.labels[point]), segments.called(nearest.second[point])
    if nearest.second_distances[point] < nearest.distances[point]:
        is_limited = segments.fit.offsets is not None
        why = "to keep the size limits" if is_limited else "by a merge or a split"
        return f"is in {home} {why}, although the centre of {second} is nearer."
    pull = pulls(segments, row)
    least = LEAST_PULL * max(map(abs, pull.values()))

    def named(sign: int) -> str:
        ranked = sorted(segments.columns.shown(pull), key=lambda name: -sign * pull[name])
        names = [name for name in ranked[:NAMED_FEATURES] if sign * pull[name] > least]
        return ", ".join(_cell(segments, name, row) for name in names)

    because = f", by its {towards}" if (towards := named(1)) else ""
    but = f" Pulling the other way: its {away}." if (away := named(-1)) else ""
    return f"is in {home} rather than {second}{because}.{but}"


def _cell(segments: Segments, name: str, row: int) -> str:
    """A column's title with a row's value, such as “Income” (52,000)."""
    columns = segments.columns
    value = columns.read(name, np.array([row])).numbers[0]
    written = "blank" if np.isnan(value) else columns.written(name, value)
    return f"“{columns.titles[name]}” ({written})"


PEERS = 10
SPREAD_SAMPLE = 4_000  # points that tell what a cell usually costs
DIFFERENCES = 3  # the most that are named for one peer
MINOR = 0.1  # A difference is not named if it costs less than this share of the largest.
PEER_COLUMNS = ("peer_rank", "peer_row", "peer_distance", "peer_differs_most")


@dataclass(frozen=True, eq=False)
class Peers:
    row: int
    rows: Integers  # nearest first; among equals, the earlier row
    distances: Floats


def nearest_rows(segments: Segments, row: int, n: int) -> Peers:
    """A row's `n` nearest rows under the fit's metric, on the features that the row has."""
    matrix, filled, metric = segments.matrix, segments.filled, segments.settings.distance
    _check_peers(matrix, row, n)
    point = matrix.row_points[row]
    known = ~np.isnan(matrix.X[point])
    target = filled[point, known][None]
    # A blank is not known to lie at its centre, and must not make a row seem near: it also costs
    # what a cell of that column usually does.
    usual = _usual_costs(segments) * known if len(matrix.gappy) else None

    def measure(rows: slice) -> Floats:
        X = filled[rows] if known.all() else filled[rows, known]
        plain = nearest_two(X, target, metric=metric.geometry).distances
        if usual is None:
            return plain
        penalties = np.isnan(matrix.X[rows]) @ usual
        if metric.directional:
            return np.asarray(plain + penalties / 2)
        penalized = (plain**metric.power + penalties) ** (1 / metric.power)
        return np.where(penalties > 0, penalized, plain)

    distances = np.concatenate(run_parallel(measure, filled.blocks()))
    distances[point] = 0
    others = np.flatnonzero(matrix.row_points >= 0)
    others = others[others != row]
    by_row = distances[matrix.row_points[others]]
    nearest = smallest(by_row, int(n))
    return Peers(int(row), others[nearest], by_row[nearest])


def _usual_costs(segments: Segments) -> Floats:
    """By coordinate, the mean cost of a cell at its own cluster's centre."""
    matrix, fit, metric = segments.matrix, segments.fit, segments.settings.distance
    X = as_compared(matrix.X[:SPREAD_SAMPLE], metric.name)
    centers = as_compared(fit.centers, metric.name)
    costs = np.abs(X - centers[fit.labels[:SPREAD_SAMPLE]]) ** metric.power
    return np.asarray(np.nansum(costs, axis=0) / (~np.isnan(costs)).sum(axis=0).clip(min=1))


def _check_peers(matrix: Matrix, row: int, n: int) -> None:
    count = len(matrix.row_points)
    if not isinstance(row, Integral) or not 0 <= int(row) < count:
        raise InputError(f"A row is given by its position, from 0 to {count - 1:,}, not {row!r}.")
    if not isinstance(n, Integral) or int(n) < 1:
        raise InputError(f"The number of peers must be a whole number from 1 up, not {n!r}.")
    if status := int(matrix.screening.status[row]):
        reason = matrix.screening.reasons[status - 1]
        raise InputError(f"Row {row + 1:,} has no peers, as it is left out: {reason}.")


def peer_table(segments: Segments, peers: Peers) -> pd.DataFrame:
    """The row itself (rank 0) and its peers: `PEER_COLUMNS`, then those of `Clustering.rows`."""
    rows = np.append(peers.row, peers.rows)
    figures = (
        np.arange(len(rows)),
        rows + 1,
        np.append(0, peers.distances),
        ["", *differences(segments, peers)],
    )
    whole = segments.placement.take(rows).rows(segments.table.frame.take(rows), segments.names)
    whole.columns = names_beside_added(list(whole.columns), PEER_COLUMNS)
    lead = pd.DataFrame(dict(zip(PEER_COLUMNS, figures, strict=True)))
    return pd.concat([lead, whole.reset_index(drop=True)], axis=1)


def peer_names(segments: Segments, peers: Peers) -> list[str]:
    """What to call the row, and then each of its peers."""
    return row_names(segments, np.append(peers.row, peers.rows))


def peers_sentence(segments: Segments, peers: Peers) -> str:
    """A sentence on whether the row's peers share its cluster."""
    labels, name = segments.placement.labels, peer_names(segments, peers)[0]
    count, others = len(peers.rows), int((labels[peers.rows] != labels[peers.row]).sum())
    if not count:
        return f"There is no other {segments.row_noun} to compare with {name}."
    if count == 1:
        where = "It is in another cluster" if others else "It is in that cluster too"
    elif others > 1:
        where = f"{others} are in other clusters"
    else:
        where = "1 is in another cluster" if others else "All are in it too"
    home = segments.called(labels[peers.row])
    return f"The {segments.counted(count)} most like {name}, which is in {home}. {where}."


def differences(segments: Segments, peers: Peers) -> list[str]:
    """For each peer, the features that add most to its distance: its value, then the row's."""
    matrix, metric, columns = segments.matrix, segments.settings.distance, segments.columns
    rows = np.append(peers.row, peers.rows)
    X = matrix.pipeline.unmixed(as_compared(matrix.X[matrix.row_points[rows]], metric.name))
    costs = np.nan_to_num(np.abs(X[1:] - X[0]) ** metric.power)
    costs = np.add.reduceat(costs, [span.start for span in matrix.pipeline.spans], axis=1)
    names = list(columns.features)
    cells = np.array([columns.read(name, rows).numbers for name in names]).T
    # Neither a blank nor an equal value is a difference.
    costs = np.where(np.abs(cells[1:] - cells[0]) > 0, costs, 0)

    def written(at: int, peer: int) -> str:
        name, pair = names[at], cells[[peer + 1, 0], at]
        digits = next((n for n in range(3, 15) if len({number(x, n) for x in pair}) > 1), 15)
        theirs, ours = (columns.written(name, value, digits) for value in pair)
        return f"{capitalized(columns.words[name])}: {theirs} against {ours}"

    accounts = []
    for peer, cost in enumerate(costs):
        most = np.argsort(-cost, kind="stable")[:DIFFERENCES]
        parts = [written(at, peer) for at in most if cost[at] > MINOR * cost.max()]
        if blanks := int((np.isnan(cells[peer + 1]) & ~np.isnan(cells[0])).sum()):
            parts.append(counted(blanks, "blank feature"))
        accounts.append("; ".join(parts) or "The same on every feature compared")
    return accounts
