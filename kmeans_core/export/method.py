"""How a clustering was made, with every setting, for the workbook and the report."""

from dataclasses import fields
from importlib.metadata import version

from kmeans_core.clustering import Clustering
from kmeans_core.model.placement import ADDED_COLUMNS
from kmeans_core.model.size_limits import SizeLimits
from kmeans_core.preprocessing.settings import Settings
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
    "edits",
}
KINDS = {"number": ["Number"], "date": ["Date, as days since 1970"]}
BLANKS = {
    "keep": "A row is placed by the cells that it has, and left out if more than half are blank",
    "drop": "A row with any blank feature is left out",
}
_MEANINGS = (
    "The row's cluster, numbered from the largest; blank if the row is left out",
    "That cluster's name",
    "The distance to the cluster's centre, after scaling; the smaller, the more typical",
    "The next nearest cluster",
    "How much farther that next centre is; near 0, the row is a close call",
    "How many features are blank, or why the row is left out",
)
COLUMN_MEANINGS = dict(zip(ADDED_COLUMNS, _MEANINGS, strict=True))


def method(clustering: Clustering, *, name_rows: bool) -> dict[str, str]:
    """Each setting's title and value. Rows are only counted, unless `name_rows`."""
    settings, table = clustering.settings, clustering.source

    def rows(positions: tuple[int, ...]) -> str:
        if not positions:
            return "None"
        listed = ", ".join(str(row + 1) for row in positions[:200])
        more = " and more" if positions[200:] else ""
        return counted(len(positions), "row") + (f": {listed}{more}" if name_rows else "")

    # The reader's remarks quote cells and row numbers.
    remarks = [*table.notes, *table.warnings] if name_rows else []
    if table.warnings and not name_rows:
        remarks = [f"Reading it gave {counted(len(table.warnings), 'warning')}: see the workbook."]
    return {
        "Table": table.name,
        "Reading": " ".join([table.summary, *remarks]),
        "Labels": quoted(settings.labels, 50) or "None",
        "Row weight": quoted([settings.weight]) if settings.weight else "None: rows count equally",
        **_worth(settings),
        "Blanks": BLANKS[settings.missing],
        "Set aside": rows(settings.set_aside),
        **clustering.matrix.pipeline.method(),
        "Scaling": SCALINGS[settings.scale],
        "Clusters (k)": str(settings.k),
        **({"Edits by hand": "; ".join(map(str, settings.edits))} if settings.edits else {}),
        **({"Numbering": "Given, not by size"} if settings.numbering else {}),
        **_size_limits(clustering),
        "Distance": settings.distance.title.capitalize(),
        "Centre": settings.center_type.capitalize(),
        "Start": _start(clustering),
        "Start rows": rows(settings.start_rows),
        "Seed": str(settings.seed),
        "Search": "On: restarts and local search" if settings.search else "Off: one textbook run",
        "Iteration limit": f"{settings.max_iter:,}",
        "Tolerance": f"{settings.tol:g}",
        **_other_settings(settings),
        "Outcome": run_account(clustering),
        "Made with": f"K-means Workbench {version('kmeans-workbench')}",
    }


def _other_settings(settings: Settings) -> dict[str, str]:
    lines = {
        field.name.replace("_", " ").capitalize(): _in_words(value)
        for field in fields(settings)
        if field.name not in WORDED and (value := getattr(settings, field.name)) != field.default
    }
    if settings.ignore:
        lines["Ignored"] = counted(len(settings.ignore), "column")
    return lines


def _in_words(value: object) -> str:
    """A tuple of tuples holds a column, then what is set for it."""
    if not isinstance(value, tuple):
        return str(value)
    if value and all(isinstance(item, tuple) for item in value):
        return "; ".join(": ".join(map(_in_words, item)) for item in value)
    return ", ".join(map(_in_words, value))


def _worth(settings: Settings) -> dict[str, str]:
    amounts = quoted(settings.amounts, 50) + ", added together" * settings.add_amounts
    marked = {"Amounts": amounts, "Outcomes": quoted(settings.outcomes, 50)}
    return {title: columns for title, columns in marked.items() if columns}


def feature_treatments(clustering: Clustering) -> dict[str, str]:
    """How each chosen feature enters the distance."""
    pipeline, importance = clustering.matrix.pipeline, dict(clustering.settings.importance)
    phrases, treatments = pipeline.phrases(), {}
    for name in clustering.settings.features:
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
        "Size limits": f"Each cluster has {SizeLimits.of(clustering.matrix, clustering.settings)}"
    }


def _start(clustering: Clustering) -> str:
    init = clustering.settings.init
    if isinstance(init, str):
        return INIT_TITLES[init]
    return "Given centres: " + "; ".join(", ".join(f"{x:g}" for x in center) for center in init)
