"""Bringing the document of an earlier format up to date, one format at a time."""

from collections.abc import Callable
from typing import Any

from kmeans_core.stored import StoredFormError

Stored = dict[str, Any]


def migrated(document: Stored, version: int) -> Stored:
    try:
        for migrate in _MIGRATIONS[version - 1 :]:
            document = migrate(document)
    except KeyError as error:
        raise StoredFormError(f"{error.args[0]} is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise StoredFormError(f"it is not laid out as format {version} ({error})") from error
    return document


def _from_format_1(document: Stored) -> Stored:
    """Each feature held all of its own preparation, which steps now share out."""
    preparation, training = document.pop("preparation"), document["training"]
    features = {feature["name"]: feature for feature in preparation["features"]}
    columns = {column["name"]: column["type"] for column in training["columns"]}
    measures = {name: own for name, own in features.items() if own["role"] == "measure"}
    categories = {name: own for name, own in features.items() if name not in measures}

    def picked(of: Stored, *keys: str) -> Stored:
        return {name: {key: own[key] for key in keys} for name, own in of.items()}

    steps: list[Stored] = [{"step": "flagged_since", "rows": training["rows"]}]
    if digests := preparation["set_aside"]:
        marks = {"columns": columns, "digests": digests}
        steps.append({"step": "set_aside", "rows": {"by_all": marks}})
    if answers := {name: own["order"] for name, own in measures.items() if own["order"]}:
        steps.append({"step": "order", "answers": answers})
    if categories:
        steps.append({"step": "levels", "slots": picked(categories, "levels", "rare")})
    logs = {name: own["log_unit"] for name, own in measures.items() if own["log_unit"] is not None}
    if logs:
        steps.append({"step": "log", "units": logs})
    heights = {name: own["height"] for name, own in categories.items()}
    units = picked(measures, "offset", "divisor")
    steps.append({"step": "scale", "units": units, "heights": heights})
    return document | {
        "features": {name: own["type"] for name, own in features.items()},
        "steps": steps,
        "training": training | {"columns": columns},
    }


_MIGRATIONS: list[Callable[[Stored], Stored]] = [_from_format_1]
