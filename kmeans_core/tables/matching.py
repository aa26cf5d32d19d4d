"""Finding a model's columns in another table."""

from collections.abc import Iterable, Sequence

from kmeans_core.errors import InputError
from kmeans_core.tables.table import quoted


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
