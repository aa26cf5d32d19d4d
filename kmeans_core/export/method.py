"""How a clustering was made: in brief for the report and the slides, in full for the workbook."""

import re
from collections.abc import Iterable
from dataclasses import fields
from importlib.metadata import version

from kmeans_core.clustering import Clustering
from kmeans_core.model.matrix_fit import size_limits
from kmeans_core.model.placement import ADDED_COLUMNS
from kmeans_core.preprocessing.settings import DESCRIBING, Settings
from kmeans_core.profiling.summary import run_account
from kmeans_core.tables.table import quoted
from kmeans_core.wording import INIT_TITLES, counted

SCALINGS = {
    "standard": "Standard: each feature is divided by its standard deviation",
    "minmax": "Min-max: each feature is divided by its range",
    "robust": "Robust: each feature is divided by its interquartile range",
    "none": "None: features keep their own units",
}
# The settings that `method`, or a step of the pipeline, puts into words. Any other is listed
# under its own name once it is set.
WORDED = {
    *("features", "labels", "weight", "missing", "set_aside", "bring_back", "filters", "roll_up"),
    *("log", "cap", "importance", "orders", "missing_codes", "tick_boxes", "center_rows", "scale"),
    *("k", "init", "metric", "seed", "center", "search", "max_iter", "tol", "start_rows"),
    *("numbering", "min_size", "max_size", "amounts", "add_amounts", "outcomes", "ignore"),
    *("edits", "ages", "feature_codes", "confirmed", "divide_by", "curve", "place"),
}
LISTED_FEATURES = 8
KINDS = {"number": ["Number"], "date": ["Date, as days since 1970"]}
BLANKS = {
    "keep": "A row is placed by the cells that it has, and left out if more than half are blank",
    "drop": "A row with any blank feature is left out",
}
_MEANINGS = (
    "The row's cluster, numbered from 1; blank if the row is left out",
    "That cluster's name",
    "The distance to the cluster's centre, after scaling; the smaller, the more typical",
    "The next nearest cluster",
    "How much farther that next centre is; near 0, the row is a close call",
    "How many features are blank, or why the row is left out",
)
COLUMN_MEANINGS = dict(zip(ADDED_COLUMNS, _MEANINGS, strict=True))


def in_brief(clustering: Clustering) -> list[str]:
    """How rows were compared, and why, for a reader who will skip the settings."""
    settings, features = clustering.settings, clustering.columns.features.values()
    one, many = clustering.row_noun, clustering.row_name
    sentences = [
        f"By k-means: each {one} belongs to the segment whose centre is nearest.",
        f"Distance is measured {settings.distance.about}.",
    ]
    if settings.place:
        sentences.append(f"The distance between two {many}' places is in kilometres.")
    if settings.curve:
        sentences.append(f"Curves are compared by shape: each against the {one}'s own mean.")
    if settings.divisors:
        sentences.append(f"Amounts are compared per {quoted(settings.divisors)}.")
    if logged := [feature.name for feature in features if feature.log_unit]:
        sentences.append(
            f"For {quoted(logged, 3)}, {many} are compared by ratios, so that a few large values "
            "do not decide the segments."
        )
    if settings.cap:
        sentences.append(
            f"Extreme values of {quoted(settings.cap, 3)} were pulled in, so that a few {many} "
            "cannot take a segment."
        )
    if logged or settings.cap:
        sentences.append("All figures are of the values as they were.")
    return sentences


def reworded(clustering: Clustering, sentences: Iterable[str]) -> list[str]:
    """`retitled`, and without those that speak of an ignored column."""
    ignored = [quoted([name]) for name in clustering.settings.ignore]
    kept = (sentence for sentence in sentences if not any(name in sentence for name in ignored))
    return [retitled(clustering.settings, sentence) for sentence in kept]


def main_settings(clustering: Clustering) -> dict[str, str]:
    """The title and value of each setting that changes what the segments mean."""
    settings, columns = clustering.settings, clustering.columns
    is_scaled = not columns.features.keys() <= {*settings.place, *settings.curve}
    entries = {
        "Table": clustering.source.name,
        "Features": quoted(columns.shown_features, LISTED_FEATURES),
        "Row weight": quoted([settings.weight]) if settings.weight else "",
        "Blanks": BLANKS[settings.missing] if clustering.matrix.screening.blanks.any() else "",
        "Set aside": counted(len(settings.set_aside), "row") if settings.set_aside else "",
        **clustering.matrix.pipeline.method(),
        "Scaling": SCALINGS[settings.scale] if is_scaled else "",
        "Clusters (k)": str(settings.k),
        "Edits by hand": "; ".join(map(str, settings.edits)),
        **_size_limits(clustering),
        "Distance": settings.distance.title.capitalize(),
        **_other_settings(settings, describing=False),
        "Made with": f"K-means Workbench {version('kmeans-workbench')}",
    }
    return {title: retitled(settings, text) for title, text in entries.items() if text}


def method(clustering: Clustering) -> dict[str, str]:
    """Every setting's title and value. It quotes cells and row numbers."""
    settings, table, shown = clustering.settings, clustering.source, clustering.columns.shown
    added = ", added together" if settings.add_amounts else ""
    entries = main_settings(clustering) | {
        "Reading": " ".join(reworded(clustering, [table.summary, *table.notes, *table.warnings])),
        "Labels": quoted(shown(settings.labels), 50),
        "Amounts": quoted(shown(settings.amounts), 50) + added,
        "Outcomes": quoted(shown(settings.outcomes), 50),
        "Ignored": counted(len(settings.ignore), "column") if settings.ignore else "",
        **_other_settings(settings, describing=True),
        "Blanks": BLANKS[settings.missing],
        "Set aside": _rows(settings.set_aside),
        "Numbering": "Given, not by size" if settings.numbering else "",
        "Centre": settings.center_type.capitalize(),
        "Start": _start(clustering),
        "Start rows": _rows(settings.start_rows),
        "Seed": str(settings.seed),
        "Search": "On: restarts and local search" if settings.search else "Off: one textbook run",
        "Iteration limit": f"{settings.max_iter:,}",
        "Tolerance": f"{settings.tol:g}",
        "Outcome": run_account(clustering),
    }
    return {title: text for title, text in entries.items() if text}


def retitled(settings: Settings, text: str) -> str:
    """With the analyst's title for each column that it quotes."""
    titles = {quoted([name]): quoted([title]) for name, title in settings.titles}
    return re.sub("“.*?”", lambda match: titles.get(match[0], match[0]), text)


def _rows(positions: tuple[int, ...]) -> str:
    if not positions:
        return ""
    listed = ", ".join(str(row + 1) for row in positions[:200])
    return f"{counted(len(positions), 'row')}: {listed}{' and more' if positions[200:] else ''}"


def _other_settings(settings: Settings, *, describing: bool) -> dict[str, str]:
    return {
        field.name.replace("_", " ").capitalize(): _in_words(value, settings.ignore)
        for field in fields(settings)
        if field.name not in WORDED
        and (field.name in DESCRIBING) == describing
        and (value := getattr(settings, field.name)) != field.default
    }


def _in_words(value: object, ignored: tuple[str, ...] = ()) -> str:
    """A tuple of tuples holds a column, then what is set for it."""
    if not isinstance(value, tuple):
        return str(value)
    if all(isinstance(item, tuple) for item in value):
        return "; ".join(": ".join(map(_in_words, i)) for i in value if i[0] not in ignored)
    return ", ".join(map(_in_words, value))


def feature_treatments(clustering: Clustering) -> dict[str, str]:
    """How each chosen feature enters the distance."""
    pipeline, importance = clustering.matrix.pipeline, dict(clustering.settings.importance)
    phrases, treatments = pipeline.phrases(), {}
    for name in clustering.columns.shown(clustering.settings.features):
        steps = ["Constant or empty, so left out"]
        if name in phrases:
            steps = [*KINDS.get(pipeline.types[name].kind, ()), *phrases[name]]
        if name in importance:
            steps.append(f"counts as {importance[name]:g} columns")
        treatments[name] = "; ".join(steps)
    return treatments


def _size_limits(clustering: Clustering) -> dict[str, str]:
    if not clustering.settings.limits_sizes:
        return {}
    return {
        "Size limits": f"Each cluster has {size_limits(clustering.matrix, clustering.settings)}"
    }


def _start(clustering: Clustering) -> str:
    init = clustering.settings.init
    if isinstance(init, str):
        return INIT_TITLES[init]
    return "Given centres: " + "; ".join(", ".join(f"{x:g}" for x in center) for center in init)
