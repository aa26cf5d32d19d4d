"""Fitting each feature's scale, so that no column counts for more than it was asked to."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kmeans_core.preprocessing.preparation import Category, Feature, Measure, Missing, signed_log
from kmeans_core.tables.values import Values
from kmeans_core.tables.weighted import Floats, mean_gap, moments, present, quantiles
from kmeans_core.threads import run_parallel

Scale = Literal["standard", "minmax", "robust", "none"]
RARE_SHARE = 0.01
MAX_SLOTS = 50
GAP_SAMPLE = 20_000


@dataclass(frozen=True)
class Recipe:
    """The settings that decide the matrix. `Settings` documents each."""

    features: tuple[str, ...]
    metric: str
    scale: Scale
    log: tuple[str, ...]
    importance: tuple[tuple[str, float], ...]
    orders: tuple[tuple[str, tuple[str, ...]], ...]
    weight: str | None
    missing: Missing
    set_aside: tuple[int, ...]


def fit_features(
    drafts: tuple[Feature, ...], columns: list[Values], weights: Floats, recipe: Recipe
) -> tuple[Feature, ...]:
    """Scale the measures, then give each category the reach of an average measure."""

    def fit(position: int) -> Feature:
        draft, values = drafts[position], columns[position]
        if isinstance(draft, Measure):
            return _scaled(draft, values, weights, recipe)
        return _pooled(draft, values, weights)

    fitted = run_parallel(fit, range(len(drafts)))
    power = cost_power(recipe.metric)
    if any(isinstance(feature, Category) for feature in fitted):
        reaches = [
            reach(feature, values, weights, power)
            for feature, values in zip(fitted, columns, strict=True)
        ]
        measured = [r for r, f in zip(reaches, fitted, strict=True) if isinstance(f, Measure) and r]
        target = float(np.mean(np.power(measured, power)) ** (1 / power)) if measured else 1.0
        fitted = [
            _stretched(feature, target / own) if isinstance(feature, Category) and own else feature
            for feature, own in zip(fitted, reaches, strict=True)
        ]
    importance = dict(recipe.importance)
    return tuple(_stretched(f, importance.get(f.name, 1.0) ** (1 / power)) for f in fitted)


def cost_power(metric: str) -> int:
    """The power of a coordinate's difference in the cost."""
    return 1 if metric == "manhattan" else 2


def reach(feature: Feature, values: Values, weights: Floats, power: int) -> float:
    """The distance that this feature alone puts between two rows drawn at random."""
    if isinstance(feature, Category):
        shares = _shares(feature.read(values), weights, len(feature.slots))
        differ = max(0.0, float(shares.sum() - shares @ shares))
        return float(feature.height * (2 * differ) ** (1 / power))
    coordinate = feature.encode(values)[:, 0]
    if power == 2:
        return float(np.sqrt(2) * moments(coordinate, weights)[1])
    # Rows arrive in the order of their digests, so the first are a fair sample.
    return mean_gap(coordinate[:GAP_SAMPLE], weights[:GAP_SAMPLE])


def _stretched(feature: Feature, factor: float) -> Feature:
    if isinstance(feature, Category):
        return replace(feature, height=feature.height * factor)
    return replace(feature, divisor=feature.divisor / factor)


def _scaled(draft: Measure, values: Values, weights: Floats, recipe: Recipe) -> Measure:
    numbers, weights = present(draft.read(values), weights)
    if draft.name in recipe.log and numbers.any():
        # A small amount of this column, so that the result does not depend on its units.
        unit = float(quantiles(np.abs(numbers), weights * (numbers != 0), [0.1])[0])
        draft, numbers = replace(draft, log_unit=unit), signed_log(numbers, unit)
    if recipe.scale == "none" or not len(numbers):
        return draft
    offset, divisor = _location_and_spread(numbers, weights, recipe.scale)
    # Cosine compares proportions, which centring would destroy.
    return replace(
        draft, offset=0.0 if recipe.metric == "cosine" else offset, divisor=divisor or 1.0
    )


def _location_and_spread(numbers: Floats, weights: Floats, scale: Scale) -> tuple[float, float]:
    if scale == "standard":
        return moments(numbers, weights)
    if scale == "minmax":
        return float(numbers.min()), float(numbers.max() - numbers.min())
    lower, median, upper = quantiles(numbers, weights, [0.25, 0.5, 0.75]).tolist()
    # Where most rows share one value, take the range that a bell curve this wide would have.
    return median, (upper - lower) or 1.349 * moments(numbers, weights)[1]


def _pooled(draft: Category, values: Values, weights: Floats) -> Category:
    shares = _shares(draft.read(values), weights, len(draft.levels))
    ranked = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    # Where most rows would be pooled, no level is rare beside the others.
    floor = RARE_SHARE if shares[shares < RARE_SHARE].sum() < 0.5 else 0
    common = min(MAX_SLOTS - 1, int(np.count_nonzero(shares[ranked] >= floor)))
    if common == len(ranked) - 1:  # A pool of one would only hide its name.
        common += 1
    levels = tuple(draft.levels[position] for position in ranked)
    absent = tuple(draft.levels[position] for position in np.flatnonzero(shares == 0))
    return replace(draft, levels=levels[:common], rare=levels[common:] + absent)


def _shares(codes: Floats, weights: Floats, levels: int) -> Floats:
    codes, weights = present(codes, weights)
    return np.bincount(codes.astype(np.intp), weights, levels) / (weights.sum() or 1.0)
