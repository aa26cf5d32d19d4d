"""What the clusters are worth, in sentences."""

from dataclasses import replace

import numpy as np

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.describing.nouns import row_nouns
from kmeans_core.meaning.forms import NUMBER
from kmeans_core.meaning.phrases import capitalized, in_a_sentence
from kmeans_core.meaning.profiling import Line
from kmeans_core.meaning.worth import Total
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted, percent

LEADING = 2  # amounts, and as many outcomes, get a sentence and a place on the cards
EVEN = 0.05  # Shares of an amount this near those of the rows make no finding.
# Beyond this many standard errors, a cluster's outcome is unlikely to differ by chance.
SURE = 2.5


def worth_phrases(clustering: Clustering, label: int) -> tuple[str, ...]:
    """Such as "50% of total spend" and "Response: 27% yes"."""
    worth = clustering.valuation
    phrases = [
        f"{percent(total.shares[label])} of {the_amount(total)}"
        if np.isfinite(total.shares[label])
        else f"{capitalized(total.title)}: {total.written(total.values[label])}"
        for total in worth.totals[:LEADING]
    ]
    phrases += [
        f"{outcome_title(clustering, line)}: {line.written(line.values[label])}"
        for line in outcome_lines(clustering)[:LEADING]
    ]
    return tuple(phrases)


def the_amount(total: Total) -> str:
    """Its title after "of", as in "50% of the total spend"."""
    title = in_a_sentence(total.title)
    return f"the {title}" if title.startswith(("total ", "amount ")) else title


def worth_lines(clustering: Clustering, *, brief: bool = False) -> list[tuple[str, Line]]:
    """For a table, with titles: each amount's share, total and average, then the outcomes.

    A `brief` table has an amount's share alone or, where that means nothing, its total.
    """
    worth, flat = clustering.valuation, np.zeros(clustering.k)
    lines = []
    for total in worth.totals:
        title, whole = in_a_sentence(total.title), float(total.values.sum())
        totals = Line(title, None, NUMBER, total.values, whole, flat, flat, unit=total.unit)
        averages = replace(totals, values=worth.averages(total), overall=whole / worth.sizes.sum())
        own = [(capitalized(title), totals), (f"{capitalized(title)} per row", averages)]
        if whole > 0:
            shares = replace(totals, level="share", values=total.shares, overall=1.0)
            own.insert(0, (f"Share of {title}", shares))
        lines += own[:1] if brief else own
    return lines + [(outcome_title(clustering, line), line) for line in worth.outcomes]


def outcome_title(clustering: Clustering, line: Line) -> str:
    """Such as "Churn rate" or "Average score"."""
    title = clustering.columns.all_words[line.column]
    if line.form.kind == "yes/no":
        return f"{capitalized(title.rstrip('?'))} rate"
    if line.level is None:
        return f"Average {in_a_sentence(title)}"
    return f"{capitalized(title)} is {line.level}"


def findings(clustering: Clustering) -> list[str]:
    """Where the leading amounts gather, and how far the leading outcomes run."""
    if clustering.k == 1:
        return []
    return [
        *(_gathering(clustering, total) for total in clustering.valuation.totals[:LEADING]),
        *(_range(clustering, line) for line in outcome_lines(clustering)[:LEADING]),
    ]


def worth_notes(clustering: Clustering) -> list[str]:
    """What each total is made of, and what it leaves out."""
    notes = []
    for total in clustering.valuation.totals:
        title = capitalized(total.title)
        if len(total.columns) > 1:
            notes.append(f"{title} adds up {quoted(total.columns, 12)}.")
        if total.blanks:
            notes.append(f"{title}: {counted(total.blanks, 'blank cell')} counted as 0.")
        if total.outside:
            notes.append(
                f"{title}: another {total.written(total.outside)} is in rows that were left out, "
                "and is not in the shares."
            )
    if clustering.settings.weight and (clustering.settings.amounts or clustering.settings.outcomes):
        notes.append(f"Shares and rates count each row by {quoted([clustering.settings.weight])}.")
    return notes


def outcome_lines(clustering: Clustering) -> list[Line]:
    """A line each: of a category's values, the one that varies most between the clusters."""
    worth = clustering.valuation
    known = [line for line in worth.outcomes if np.isfinite(line.overall)]
    rising = sorted(known, key=lambda line: float(worth.sizes @ line.scores**2))
    lines = {line.column: line for line in rising}
    return [lines[name] for name in clustering.settings.outcomes if name in lines]


def _gathering(clustering: Clustering, total: Total) -> str:
    worth, title = clustering.valuation, the_amount(total)
    rows = f"the {'weighted ' * bool(clustering.settings.weight)}{row_nouns(clustering)[1]}"
    if not np.isfinite(total.shares).all():
        low, high = int(total.values.argmin()), int(total.values.argmax())
        return (
            f"{capitalized(title)} runs from {total.written(total.values[low])} in "
            f"{_cluster(clustering, low)} to {total.written(total.values[high])} in "
            f"{_cluster(clustering, high)}."
        )
    excess = total.shares - worth.shares
    if np.abs(excess).max() < EVEN:
        return f"Each cluster has about the same share of {title} as it has of {rows}."
    top, bottom = int(excess.argmax()), int(excess.argmin())
    return (
        f"{capitalized(_cluster(clustering, top))} is {percent(worth.shares[top])} of {rows} and "
        f"{percent(total.shares[top])} of {title}. Cluster {bottom + 1} is "
        f"{percent(worth.shares[bottom])} of {rows} and {percent(total.shares[bottom])} of {title}."
    )


def _range(clustering: Clustering, line: Line) -> str:
    title, overall = outcome_title(clustering, line), line.written(line.overall)
    if line.form.kind in ("category", "scale"):
        title = f"The share for which {title}"
    low, high = int(np.nanargmin(line.values)), int(np.nanargmax(line.values))
    if line.written(line.values[low]) == line.written(line.values[high]):
        return f"{title} is {overall} in every cluster."
    doubt = ""
    if line.column in clustering.settings.features:
        doubt = " It is one of the features, so the clusters were made to differ in it."
    elif (np.abs(line.scores) * np.sqrt(clustering.counts)).max() <= SURE:
        doubt = " With so few rows, that could be chance."
    return (
        f"{title} runs from {line.written(line.values[low])} in cluster {low + 1} to "
        f"{line.written(line.values[high])} in {_cluster(clustering, high)}; overall it is "
        f"{overall}.{doubt}"
    )


def _cluster(clustering: Clustering, label: int) -> str:
    return f"cluster {label + 1} ({clustering.names[label]})"
