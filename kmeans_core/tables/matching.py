"""Finding the columns that settings or a model name."""

import difflib
from collections.abc import Collection, Iterable, Sequence

from kmeans_core.errors import InputError
from kmeans_core.tables.table import quoted


def check_columns(wanted: Iterable[str], columns: Collection[str]) -> None:
    """Refuse a setting that names a column which the table does not have."""
    for name in wanted:
        if name not in columns:
            by_key = {_column_key(own): own for own in columns}
            close = difflib.get_close_matches(_column_key(name), by_key, 1)
            hint = f" Did you mean “{by_key[close[0]]}”?" if close else ""
            raise InputError(f"The table has no column “{name}”.{hint}")


def match_columns(wanted: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The table's own name for each wanted column, ignoring letter case and padding."""
    own = dict.fromkeys(columns)
    spellings: dict[str, list[str]] = {}
    for name in sorted(own.keys() - set(wanted)):
        spellings.setdefault(_column_key(name), []).append(name)
    found: list[str | None] = []
    for name in wanted:
        alike = [name] if name in own else spellings.pop(_column_key(name), [])
        if len(alike) > 1:
            raise InputError(f"Both “{alike[0]}” and “{alike[1]}” could be “{name}”. Rename one.")
        found.append(alike[0] if alike else None)
    if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
        raise InputError(
            f"The model needs {quoted(absent, 20)}, which the table does not have. "
            f"Its columns are {quoted(own, 8)}."
        )
    return [match for match in found if match is not None]


def _column_key(name: str) -> str:
    return " ".join(name.split()).casefold()
