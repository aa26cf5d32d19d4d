"""What sets each cluster apart, in the table's own units."""

from collections.abc import Sequence

import pandas as pd

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.meaning.profiling import Profile, profile_columns
from kmeans_core.model.placement import ADDED_COLUMNS
from kmeans_core.tables.traits import has_more_levels, looks_like_id

MOST_LEVELS = 20  # of another column, past which its values are names rather than categories


def profiles(clustering: Clustering, columns: Sequence[str] | None = None) -> list[Profile]:
    """The columns' profiles (the features' by default), those that separate best first."""
    names = list(clustering.columns.features) if columns is None else columns
    known = clustering.memo.get("profiles", dict[str, Profile])
    if new := [name for name in names if name not in known]:
        center = clustering.settings.center_type
        found = profile_columns(clustering.columns, new, clustering.groups, center)
        known.update(zip(new, found, strict=True))
    return sorted((known[name] for name in names), key=lambda profile: -profile.separation)


def other_profiles(clustering: Clustering) -> list[Profile]:
    """Those of the columns that were not clustered on, without ids, names and constants."""
    names = clustering.matrix.memo.get("other columns", lambda: _other_columns(clustering))
    return [profile for profile in profiles(clustering, names) if profile.separation > 0]


def profile_table(clustering: Clustering, found: Sequence[Profile]) -> pd.DataFrame:
    """The profiles in writing: a row a line, a column a cluster."""
    titles = clustering.columns.titles
    cells = [
        [line.title(titles), *map(line.written, [*line.values, line.overall])]
        for profile in found
        for line in profile.lines
    ]
    return pd.DataFrame(cells, columns=["Column", *clustering.titles, "Overall"])


def profile_key(clustering: Clustering, found: Sequence[Profile]) -> str:
    """How to read these profiles' cells."""
    kinds = {line.form.kind for profile in found for line in profile.lines}
    parts = []
    if kinds & {"number", "date", "year", "rank"}:
        parts.append(f"the cluster's {clustering.settings.center_type}")
    if kinds & {"category", "yes/no", "scale"}:
        parts.append("the share of the cluster that has the value named, blanks aside")
    ranks = " Rank 1 is the best." * ("rank" in kinds)
    return f"Each figure is {', or '.join(parts)}.{ranks}"


def _other_columns(clustering: Clustering) -> list[str]:
    table, used = clustering.table, {*clustering.settings.features, clustering.settings.weight}

    def describes(name: str) -> bool:
        column = table.frame[name]
        if table.types[name].kind == "text":
            return not has_more_levels(column, min(MOST_LEVELS, len(column) // 2))
        return not looks_like_id(name, column)

    others = (name for name in table.types if name not in used and name not in ADDED_COLUMNS)
    return list(filter(describes, others))
