"""Reading a file again in another way, with as little as possible of the work on it lost."""

from dataclasses import replace
from typing import Any

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.selection.first_guess import carried_over, roles_of
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table
from kmeans_core.workspace import Workspace
from pages.parts.state.analysis import Analysis, Upload
from pages.parts.state.desk import Desk


def read(upload: Upload, before: Analysis) -> tuple[Table, Upload]:
    """The table, and the corrections that made it. A column's type follows it to a new name."""

    def attempt(overrides: dict[str, Any]) -> tuple[Table, Upload]:
        table = read_table(upload.data, name=upload.name, **overrides)
        return table, replace(upload, overrides=overrides)

    try:
        return attempt(upload.overrides)
    except InputError:
        if not (types := upload.overrides.get("types")):
            raise
    plain = attempt({name: own for name, own in upload.overrides.items() if name != "types"})
    old, new = list(before.source.types), list(plain[0].types)
    renamed = dict(zip(old if len(old) == len(new) else new, new, strict=True))
    moved = {renamed[name]: kind for name, kind in types.items() if name in renamed}
    return attempt(upload.overrides | {"types": moved}) if moved else plain


def earlier_analysis(desk: Desk, upload: Upload, sheet: str | None) -> Analysis | None:
    """The work on this very file and sheet, if there is any."""
    for analysis in desk.analyses:
        own = analysis.upload
        if own and own.data is upload.data and analysis.source.source.sheet == sheet:
            return analysis
    return None


def settings_after(analysis: Analysis, workspace: Workspace) -> Settings:
    """The settings for a new reading. Going straight back to an earlier one undoes any loss."""
    old, new = analysis.source, workspace.table
    left = analysis.kept.setdefault("settings by reading", {})
    untouched = analysis.settings == analysis.kept.get("settings on arrival")
    left[_shape(old)] = analysis.settings
    settings: Settings | None = left.get(_shape(new)) if untouched else None
    settings = settings or _carried(analysis, workspace)
    analysis.kept["settings on arrival"] = settings
    workspace.inherit_names(analysis.workspace)
    return settings


def _carried(analysis: Analysis, workspace: Workspace) -> Settings:
    settings = analysis.settings
    try:
        new = workspace.table_under(settings)
    except InputError:  # The new reading lacks a column that the roll-up needs.
        settings, new = replace(settings, roll_up=None), workspace.table
    return carried_over(settings, analysis.table, new, roles_of(workspace, settings))


def _shape(table: Table) -> object:
    rows = None if table.file_rows is None else hash(np.asarray(table.file_rows).tobytes())
    return len(table.frame), rows, tuple((name, own.kind) for name, own in table.types.items())
