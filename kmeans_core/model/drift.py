"""Whether new rows differ from the training rows by more than chance, and enough to matter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.training import Moments
from kmeans_core.preprocessing.rows import Screening
from kmeans_core.preprocessing.step import Feature
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import quoted
from kmeans_core.tables.values import dates_from
from kmeans_core.wording import number, percent

MIN_ROWS = 20  # Fewer say too little about where they came from.
MIN_EFFECT = 0.2  # Cohen's "small": d for averages, h for shares.
MIN_SHIFT = 0.05  # Of a share. Near none or all, h alone makes much of a few rows.
MIN_ERRORS = 4.0  # Standard errors; high, since many figures are compared at once.
FAR_FACTOR = 3
FAR_SHARE = 0.01
NAMED_FEATURES = 3


@dataclass(frozen=True, eq=False)
class Unseen:
    """A feature's values that the model does not know, and whether each row has one."""

    levels: tuple[str, ...]
    rows: NDArray[np.bool_]


def expected_far(model: FittedModel, counts: Integers) -> tuple[float, float]:
    """How many of these rows chance alone would flag as far, and the standard deviation of that.

    A new row is the farthest of a cluster's n + 1 once in n + 1 times. The count of such rows is
    beta-binomial, since all of them meet the same radius.
    """
    n, m = np.array(model.training.counts, float), counts.astype(float)
    variance = m * n * (m + n + 1) / ((n + 1) ** 2 * (n + 2))
    return float((m / (n + 1)).sum()), float(np.sqrt(variance.sum()))


@np.errstate(over="ignore", invalid="ignore")
def signs_of_drift(
    model: FittedModel,
    counts: Integers,
    far: Integers,
    moments: Moments,
    screening: Screening,
    unseen: Mapping[str, Unseen],
) -> tuple[str, ...]:
    """A sentence for each sign. `counts` and `far` are the placed rows in each cluster."""
    if len(screening.status) < MIN_ROWS:
        return ()
    signs = [*_new_categories(model, unseen), *_left_out(model, screening)]
    if counts.sum() < MIN_ROWS:
        return tuple(signs)
    new = {name: int((news.rows & screening.kept).sum()) for name, news in unseen.items()}
    changes = sorted(_feature_changes(model, moments, int(counts.sum()), new), key=lambda c: -c[0])
    signs += [*_share_change(model, counts), *_far_excess(model, counts, far)]
    signs += [sentence for _, _, sentence in changes[:NAMED_FEATURES]]
    if others := [name for _, name, _ in changes[NAMED_FEATURES:]]:
        signs.append(f"Also changed: {quoted(others)}.")
    return tuple(signs)


def _new_categories(model: FittedModel, unseen: Mapping[str, Unseen]) -> list[str]:
    """Among all the rows, since a new category is itself a cause of being left out."""
    trained, signs = sum(model.training.counts), []
    for feature, span in zip(model.pipeline.features, model.pipeline.spans, strict=True):
        if feature.slots and (news := unseen.get(feature.name)):
            share = float(news.rows.mean())
            # Where rare values were pooled, as in a column of towns, some are always new.
            pooled = model.training.means[span.stop - 1] / feature.height
            usual = pooled if feature.pooled else 0.0
            if share > usual and _share_effects(usual, share, trained, len(news.rows)):
                signs.append(
                    f"{quoted([feature.name])} has a new value in {percent(share)} of rows: "
                    f"{quoted(news.levels, 3)}."
                )
    return signs


def _left_out(model: FittedModel, screening: Screening) -> list[str]:
    trained, rows = model.training.clustered_rows, len(screening.status)
    then, now = 1 - sum(model.training.counts) / trained, 1 - float(screening.kept.mean())
    if now <= then or not _share_effects(then, now, trained, rows):
        return []
    reason = screening.reasons[int(np.bincount(screening.status)[1:].argmax())]
    return [
        f"{percent(now)} of the rows get no cluster, against {percent(then)} in training. "
        f"The commonest reason: {reason}."
    ]


def _share_change(model: FittedModel, counts: Integers) -> list[str]:
    before = np.array(model.training.counts)
    then, now = before / before.sum(), counts / counts.sum()
    effects = _share_effects(then, now, before.sum(), counts.sum())
    if not effects.any():
        return []
    label = int(effects.argmax())
    return [
        f"The cluster {quoted([model.names[label]])} held {percent(then[label])} of the rows, "
        f"and now holds {percent(now[label])}."
    ]


def _far_excess(model: FittedModel, counts: Integers, far: Integers) -> list[str]:
    # Centres lie closer to the rows that made them, so even alike rows exceed what is expected:
    # hence the factor. In a small cluster they do so by any amount, so it is no evidence.
    large = np.array(model.training.counts) >= MIN_ROWS
    flagged, rows = far[large].sum(), counts.sum()
    expected, spread = expected_far(model, np.where(large, counts, 0))
    if flagged < FAR_SHARE * rows or flagged <= FAR_FACTOR * expected + MIN_ERRORS * spread + 2:
        return []
    return [
        f"{percent(far.sum() / rows)} of the rows are far from their centre, where chance "
        f"would give {percent(expected_far(model, counts)[0] / rows)}."
    ]


def _feature_changes(
    model: FittedModel, moments: Moments, rows: int, new: Mapping[str, int]
) -> list[tuple[float, str, str]]:
    """For each feature that has changed: by how much, its name and a sentence."""
    training, pipeline = model.training, model.pipeline
    means, spreads, present = map(np.array, (training.means, training.spreads, training.present))
    averages = pipeline.original(np.array([means, moments.means]))
    changes = []
    for feature, span in zip(pipeline.features, pipeline.spans, strict=True):
        n, m = float(present[span.start]), float(moments.present[span.start])
        then, now, trained = means[span], moments.means[span], sum(training.counts)
        told = new.get(feature.name, 0) if feature.slots and not feature.pooled else 0
        blank = 1 - n / trained, max(0, 1 - (m + told) / rows)
        effect = float(_share_effects(*blank, trained, rows)) if blank[1] > blank[0] else 0.0
        signs = [(effect, f"was blank in {percent(blank[0])} of rows, now {percent(blank[1])}")]
        if n and m >= MIN_ROWS:
            if feature.slots:
                signs.append(_level_change(feature, then, now, n, m))
            else:
                spread = float(spreads[span.start]), float(moments.spreads[span.start])
                signs.append(
                    _average_change(
                        feature, averages[feature.name], abs(now[0] - then[0]), spread, n, m
                    )
                )
        effect, words = max(signs)
        if effect:
            changes.append((effect, feature.name, f"{quoted([feature.name])} {words}."))
    return changes


def _level_change(
    feature: Feature, then: Floats, now: Floats, n: float, m: float
) -> tuple[float, str]:
    # Rounded, since a mean comes back from its sums a hair away from 0.
    then, now = (np.clip(means / feature.height, 0, 1).round(12) for means in (then, now))
    effects = _share_effects(then, now, n, m)
    slot = int(effects.argmax())
    shares = f"{percent(then[slot])} of rows, now {percent(now[slot])}"
    return float(effects[slot]), f"was {quoted([feature.slots[slot]])} in {shares}"


def _average_change(
    feature: Feature, values: Floats, gap: float, spreads: tuple[float, float], n: float, m: float
) -> tuple[float, str]:
    error = max(spreads) * np.sqrt(1 / n + 1 / m)  # A few rows understate a skewed spread.
    if not spreads[0] or gap < MIN_EFFECT * spreads[0] or gap < MIN_ERRORS * error:
        return 0.0, ""
    if feature.type.kind == "date":
        before, after = dates_from(values.clip(-719_000, 2_932_000)).strftime("%Y-%m-%d")
    else:
        apart = (d for d in range(3, 17) if number(values[0], d) != number(values[1], d))
        digits = next(apart, 17)
        before, after = (number(value, digits) for value in values)
    scale = f" on its scale of 1 to {len(feature.order)}" if feature.order else ""
    verb = "was typically" if feature.log_unit else "averaged"
    return gap / spreads[0], f"{verb} {before}{scale}, now {after}"


def _share_effects(then: ArrayLike, now: ArrayLike, n: float, m: float) -> Floats:
    """Cohen's h between shares of n and of m rows, or 0 where it is small or could be chance."""
    h = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
    matters = (h >= MIN_EFFECT) & (np.abs(np.subtract(now, then)) >= MIN_SHIFT)
    return np.where(matters & (h >= MIN_ERRORS * np.sqrt(1 / n + 1 / m)), h, 0.0)
