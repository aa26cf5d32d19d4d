"""A Python script that repeats an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass

import numpy as np

from kmeans_core.clustering import Clustering
from kmeans_core.preprocessing.records import plain
from kmeans_core.samples import SAMPLES

PASTED_NAME = "Pasted cells"
LINE_WIDTH = 100
# Settings that the script writes as dicts, which read better than lists of pairs.
BY_COLUMN = (
    "importance",
    "divide_by",
    "orders",
    "missing_codes",
    "titles",
    "value_labels",
    "outcome_levels",
)
ALWAYS_SHOWN = ("features", "k", "init", "metric", "seed", "scale")


def snippet(clustering: Clustering, overrides: Mapping[str, object] | None = None) -> str:
    """A Python script that repeats the analysis. Users' text enters it only through `repr`.

    `overrides` are those that `read_table` was given, or None if there was no file.
    """
    settings = clustering.settings
    chosen = {
        field.name: dict(value) if field.name in BY_COLUMN else value
        for field in fields(settings)
        if (value := getattr(settings, field.name)) != field.default or field.name in ALWAYS_SHOWN
    }
    lines = [
        "from kmeans_core import Settings, cluster_table, read_table",
        "",
        *_reading_lines(clustering, overrides),
        _call("settings = Settings", [], chosen),
        "clustering = cluster_table(table, settings)",
    ]
    if names := {label + 1: name for label, name in sorted(clustering.given_names.items()) if name}:
        lines.append(_call("clustering = clustering.renamed", [names], {}))
    descriptions, actions = _by_number(clustering.descriptions), _by_number(clustering.actions)
    if descriptions or actions:
        options = {"actions": actions} if actions else {}
        lines.append(_call("clustering = clustering.described", [descriptions], options))
    lines += ["", "print(clustering.centers)", "print(clustering.rows)"]
    return "\n".join(lines) + "\n"


def _by_number(texts: Sequence[str]) -> dict[int, str]:
    return {number: text for number, text in enumerate(texts, 1) if text}


def _reading_lines(clustering: Clustering, overrides: Mapping[str, object] | None) -> list[str]:
    table, settings = clustering.table, clustering.settings
    name, options = table.name, dict(overrides or {})
    is_sample = overrides is None and any(sample.source == name for sample in SAMPLES)
    if is_sample or table.source.format == "dataframe":
        advice = "This table is not a file of yours. Export its rows as CSV, to this path."
        name = "rows.csv"
        options = {"types": {feature: table.types[feature].kind for feature in settings.features}}
    elif name == PASTED_NAME:
        advice, name = "Paste the same cells into a UTF-8 text file at this path.", "cells.txt"
    else:
        advice = "Run this in the file's folder, or write its whole path."
    return [f"# {advice}", _call("table = read_table", [name], options)]


def _call(head: str, values: list[object], options: Mapping[str, object]) -> str:
    arguments = [repr(_plain(value)) for value in values]
    arguments += [f"{name}={_plain(value)!r}" for name, value in options.items()]
    line = f"{head}({', '.join(arguments)})"
    if len(line) <= LINE_WIDTH:
        return line
    return "\n".join([f"{head}(", *(f"    {argument}," for argument in arguments), ")"])


def _plain(value: object) -> object:
    """The value as dicts, lists and built-in scalars, whose `repr` needs no import."""
    if is_dataclass(value):
        value = plain(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value
