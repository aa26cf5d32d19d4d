"""How a clustering was made: in brief for slides and the report, and in full for the workbook."""

import re
from collections.abc import Iterable
from importlib.metadata import version

from kmeans_core.clustering import Clustering
from kmeans_core.model.matrix_fit import size_limits
from kmeans_core.model.placement import ADDED_COLUMNS
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.profiling.summary import run_account
from kmeans_core.tables.table import quoted
from kmeans_core.wording import INIT_TITLES, counted

LISTED_FEATURES, LISTED_ROWS = 8, 200
SCALINGS = {
    "standard": "Standard: each feature is divided by its standard deviation",
    "minmax": "Min-max: each feature is divided by its range",
    "robust": "Robust: each feature is divided by its interquartile range",
    "none": "None: features keep their own units",
}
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
    limited = ", as far as the size limits allow" if settings.limits_sizes else ""
    sentences = [f"By k-means: each {one} goes to the nearest centre{limited}."]
    if settings.merges_and_splits:
        sentences.append("The analyst then merged or split segments.")
    sentences.append(f"Distance is measured {settings.distance.about}.")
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


def retitled(settings: Settings, text: str) -> str:
    """The text with the analyst's title for each quoted column, and no ignored column's name."""
    for test in sorted(settings.filters, key=lambda test: -len(test.words)):
        if test.column in settings.ignore:
            text = text.replace(test.words, "an ignored column must meet a condition")
    titles = {quoted([name]): quoted([title]) for name, title in settings.titles}
    titles |= {quoted([name]): "an ignored column" for name in settings.ignore}
    return re.sub("“.*?”", lambda match: titles.get(match[0], match[0]), text)


def without_ignored(settings: Settings, sentences: Iterable[str]) -> list[str]:
    """The `retitled` sentences, except any that names an ignored column, as it may quote cells."""
    ignored = [quoted([name]) for name in settings.ignore]
    return [retitled(settings, s) for s in sentences if not any(name in s for name in ignored)]


def main_settings(clustering: Clustering) -> dict[str, str]:
    """The title and value of each setting that changes what the segments mean."""
    settings, columns = clustering.settings, clustering.columns
    limits = size_limits(clustering.matrix, settings) if settings.limits_sizes else None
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
        "Size limits": f"Each cluster has {limits}" if limits else "",
        "Distance": settings.distance.title.capitalize(),
        "Made with": f"K-means Workbench {version('kmeans-workbench')}",
    }
    return {title: retitled(settings, text) for title, text in entries.items() if text}


def method(clustering: Clustering) -> dict[str, str]:
    """Every setting's title and value. The values may quote cells and row numbers."""
    settings, table, shown = clustering.settings, clustering.source, clustering.columns.shown
    added = ", added together" if settings.add_amounts else ""
    value_labels = [
        (name, ", ".join(f"{value} is {words}" for value, words in labels))
        for name, labels in settings.value_labels
    ]
    entries = main_settings(clustering) | {
        "Reading": " ".join(
            without_ignored(settings, [table.summary, *table.notes, *table.warnings])
        ),
        "Labels": quoted(shown(settings.labels), 50),
        "Amounts": quoted(shown(settings.amounts), 50) + added,
        "Outcomes": quoted(shown(settings.outcomes), 50),
        "Ignored": counted(len(settings.ignore), "column") if settings.ignore else "",
        "Outcome levels": _by_column(settings, settings.outcome_levels),
        "Title": settings.title,
        "The rows are": settings.row_name,
        "Column titles": _by_column(settings, settings.titles),
        "Value labels": _by_column(settings, value_labels),
        "Blanks": BLANKS[settings.missing],
        "Set aside": _row_numbers(settings.set_aside),
        "Numbering": "Given, not by size" if settings.numbering else "",
        "Centre": settings.center_type.capitalize(),
        "Start": _start(clustering),
        "Start rows": _row_numbers(settings.start_rows),
        "Seed": str(settings.seed),
        "Search": "On: restarts and local search" if settings.search else "Off: one textbook run",
        "Iteration limit": f"{settings.max_iter:,}",
        "Tolerance": f"{settings.tol:g}",
        "Outcome": run_account(clustering),
    }
    return {title: text for title, text in entries.items() if text}


def _row_numbers(positions: tuple[int, ...]) -> str:
    if not positions:
        return ""
    listed = ", ".join(str(row + 1) for row in positions[:LISTED_ROWS])
    more = " and more" if len(positions) > LISTED_ROWS else ""
    return f"{counted(len(positions), 'row')}: {listed}{more}"


def _by_column(settings: Settings, texts: Iterable[tuple[str, str]]) -> str:
    return "; ".join(f"{name}: {text}" for name, text in texts if name not in settings.ignore)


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


def _start(clustering: Clustering) -> str:
    init = clustering.settings.init
    if isinstance(init, str):
        return INIT_TITLES[init]
    return "Given centres: " + "; ".join(", ".join(f"{x:g}" for x in center) for center in init)
