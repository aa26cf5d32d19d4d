"""Reading the file whose rows a model is to place."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kmeans_core.model.fitted import FittedModel
from kmeans_core.reading.outline import outline


def overrides_for(
    model: FittedModel, file: bytes | Path, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Unless a sheet is given, the model's own, if the file is a workbook that has one so named."""
    sheet = model.training.reading.sheet
    # A pipe could be read only once.
    if sheet is None or given.get("sheet") or (isinstance(file, Path) and not file.is_file()):
        return dict(given)
    source = outline(file)
    names = [name.strip().casefold() for name in (source and source.sheets) or ()]
    return {**given, "sheet": sheet} if sheet.strip().casefold() in names else dict(given)
