"""What each cluster is worth: its share of the amounts, and its outcomes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kmeans_core.profiling.columns import NUMBER
from kmeans_core.profiling.phrases import in_a_sentence
from kmeans_core.profiling.profiles import Line, profile_columns
from kmeans_core.tables.statistics import Floats, Mask
from kmeans_core.tables.table import quoted
from kmeans_core.tables.titles import shared_ends
from kmeans_core.tables.traits import LINKS, name_words
from kmeans_core.tables.values import SAYS_YES, as_categories, level_key
from kmeans_core.wording import amount, capitalized, counted, percent, with_unit

if TYPE_CHECKING:
    from kmeans_core.profiling.segments import Segments

MOST_LEVELS = 50  # the most levels of an outcome that the analyst can pick the leading one from
LEADING = 2  # This many amounts get a sentence, and as many outcomes. Cards and tables have all.
EVEN = 0.1  # Shares of an amount within this fraction of the shares of rows are "about the same".
SLIGHT = 0.05  # If no share differs by this much, the amount's finding comes after the outcomes'.
_PARTICIPLE = re.compile(r"(?i)[a-z]{3,}ed\b.*")  # A level such as "Churned" needs no title.
SURE = 2.5  # Beyond this many standard errors, an outcome is unlikely to differ by chance.


@dataclass(frozen=True, eq=False)
class Total:
    """One column, or the sum of several, added up by cluster. A row counts as its weight."""

    title: str
    columns: tuple[str, ...]
    values: Floats
    outside: float  # the total in the rows that have no cluster
    blanks: int  # blank cells in clustered rows, which count as 0
    unit: str
    sizes: Floats  # each cluster's rows or weight: the denominators of `averages`

    @property
    def averages(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.values / self.sizes

    @property
    def shares(self) -> Floats:
        """Each cluster's share of the total. All are NaN unless the total is positive."""
        whole = self.values.sum()
        return self.values / whole if whole > 0 else np.full(len(self.values), np.nan)

    def written(self, value: float) -> str:
        return with_unit(amount(value), self.unit) if np.isfinite(value) else "–"


@dataclass(frozen=True, eq=False)
class Worth:
    sizes: Floats  # each cluster's rows, or their weight
    totals: tuple[Total, ...]
    outcomes: tuple[Line, ...]  # a rate or a mean; for a category, one line per level
    leading: tuple[Line, ...]  # of those lines, the one that stands for each column

    @property
    def shares(self) -> Floats:
        return np.asarray(self.sizes / self.sizes.sum())

    def told_only(self, is_told: Mask) -> Worth:
        """Blank the outcomes where `is_told` is False. Drop lines left with under two values."""

        def blanked(lines: Sequence[Line]) -> tuple[Line, ...]:
            told = [replace(line, values=np.where(is_told, line.values, np.nan)) for line in lines]
            return tuple(line for line in told if np.isfinite(line.values).sum() > 1)

        if is_told.all():
            return self
        return replace(self, outcomes=blanked(self.outcomes), leading=blanked(self.leading))


def worth_of(segments: Segments) -> Worth:
    columns, settings, sizes = segments.columns, segments.settings, segments.sizes
    left_out = segments.matrix.row_weights - segments.groups.weights
    left_out[list(columns.table.flagged)] = 0  # A row of totals would count the others twice.
    totals = [_total(segments, name, left_out) for name in columns.shown(settings.amounts)]
    if settings.add_amounts and len(totals) > 1:
        totals = [_sum(totals)]
    outcomes = profile_columns(columns, columns.shown(settings.outcomes), segments.groups)
    leading = [
        _leading_line(profile.lines, columns.picked_level(profile.column), sizes)
        for profile in outcomes
        if profile.lines and np.isfinite(profile.lines[0].overall)
    ]
    lines = tuple(line for profile in outcomes for line in profile.lines)
    return Worth(sizes, tuple(totals), lines, tuple(leading))


def _total(segments: Segments, name: str, left_out: Floats) -> Total:
    """`left_out` is the weight of each row that has no cluster, and 0 for the others."""
    columns, settings, groups = segments.columns, segments.settings, segments.groups
    numbers = columns.answers(name, None).numbers  # as given, even if the fit made a rate of it
    blank = np.isnan(numbers)
    is_weight = name == settings.weight  # Weighing it by itself would square it.
    numbers = np.where(blank, 0, 1.0 if is_weight else numbers)
    is_rate = name in dict(settings.divide_by)
    return Total(
        title=dict(settings.titles).get(name, name) if is_rate else columns.words[name],
        columns=(name,),
        values=np.bincount(groups.labels, numbers * groups.weights, groups.k).astype(float),
        outside=float(np.einsum("i,i", numbers, left_out)),
        blanks=int(np.count_nonzero(groups.weights[blank])),
        unit=columns.table.types[name].unit or "",
        sizes=segments.counts.astype(float) if is_weight else segments.sizes,
    )


def _leading_line(lines: Sequence[Line], picked: str | None, sizes: Floats) -> Line:
    """The line of the picked level. Otherwise the rarer of two, or the one that varies most."""
    for line in lines:
        if picked is not None and level_key(line.level) == level_key(picked):
            return line
    if len(lines) == 2:
        return min(lines, key=lambda line: line.overall)
    return max(lines, key=lambda line: float(sizes @ line.scores**2))


def _sum(parts: Sequence[Total]) -> Total:
    """The parts as one amount, titled by the words that they share: "total spend"."""
    words = [name_words(part.title) for part in parts]
    start, end = shared_ends(words)
    common = words[0][:start] or words[0][len(words[0]) - end :]
    shared = " ".join(word for word in common if word not in LINKS)
    return Total(
        title=f"total {shared.removeprefix('total').strip() or 'amount'}",
        columns=tuple(part.columns[0] for part in parts),
        values=np.sum([part.values for part in parts], axis=0),
        outside=sum(part.outside for part in parts),
        blanks=sum(part.blanks for part in parts),
        unit=parts[0].unit if len({part.unit for part in parts}) == 1 else "",
        sizes=parts[0].sizes,
    )


def worth_table(segments: Segments) -> pd.DataFrame:
    worth = segments.valuation
    table: dict[str, object] = {
        "cluster_name": segments.names,
        "cluster_rows": segments.counts,
        "cluster_share": worth.shares,
    }
    for total in worth.totals:
        name = " + ".join(total.columns)
        table[f"{name}: total"], table[f"{name}: share"] = total.values, total.shares
        table[f"{name}: per row"] = total.averages
    table |= {f"{line.column}: {line.level or 'mean'}": line.values for line in worth.outcomes}
    return pd.DataFrame(table, pd.RangeIndex(1, segments.k + 1, name="cluster"))


def worth_phrases(segments: Segments, label: int) -> tuple[str, ...]:
    """A cluster's worth on its card, such as "50% of total spend" and "Response rate: 27%"."""
    phrases = [
        f"{percent(total.shares[label])} of {the_amount(total)}"
        if np.isfinite(total.shares[label])
        else f"{capitalized(total.title)}: {total.written(total.values[label])}"
        for total in segments.valuation.totals
    ]
    phrases += [
        f"{outcome_title(segments, line)}: {line.written(line.values[label])}"
        for line in segments.valuation.leading
    ]
    return tuple(phrases)


def the_amount(total: Total) -> str:
    """An amount's title as it follows "of": "spend", or "the total spend"."""
    title = in_a_sentence(total.title)
    return f"the {title}" if title.startswith(("total ", "amount ")) else title


def worth_lines(
    segments: Segments, worth: Worth | None = None, *, brief: bool = False
) -> list[tuple[str, Line]]:
    """Titled lines: each amount's share, total and average, the outcomes, and territories' sizes.

    A `brief` table has one line per column: an amount's share or, where that means nothing, its
    total, and an outcome's leading level.
    """
    worth, flat = worth or segments.valuation, np.zeros(segments.k)
    lines = []
    for total in worth.totals:
        title, whole = in_a_sentence(total.title), float(total.values.sum())
        totals = Line(title, None, NUMBER, total.values, whole, flat, flat, unit=total.unit)
        averages = replace(totals, values=total.averages, overall=whole / total.sizes.sum())
        titled = [
            (capitalized(title), totals),
            (f"{capitalized(title)} per {segments.row_noun}", averages),
        ]
        if whole > 0:
            shares = replace(totals, level="share", values=total.shares, overall=1.0)
            titled.insert(0, (f"Share of {title}", shares))
        lines += titled[:1] if brief else titled
    outcomes = worth.leading if brief else worth.outcomes
    lines += [(outcome_title(segments, line), line) for line in outcomes]
    return lines + (segments.territories.lines if segments.territories else [])


def outcome_levels(segments: Segments) -> dict[str, tuple[tuple[str, ...], str]]:
    """By outcome that has levels: those that the analyst may pick, and the one that leads now."""
    choices = {}
    for line in segments.valuation.leading:
        if line.form.kind in ("category", "yes/no"):
            values = segments.columns.read(line.column)
            levels = values.levels or as_categories(pd.Series(values.numbers)).levels or ()
            words = [level_key(segments.columns.level_words(line.column, x)) for x in levels]
            leading = {level_key(line.level), *(SAYS_YES if line.form.kind == "yes/no" else ())}
            at = next((at for at, word in enumerate(words) if word in leading), 0)
            choices[line.column] = levels[:MOST_LEVELS], levels[at]
    return choices


def outcome_title(segments: Segments, line: Line) -> str:
    """Such as "Churn rate" or "Average score"."""
    title = segments.columns.words[line.column]
    if line.form.kind == "yes/no":
        return f"{capitalized(title.rstrip('?'))} rate"
    if line.level is None:
        return f"Average {in_a_sentence(title)}"
    if line.form.kind == "category" and _PARTICIPLE.fullmatch(line.level):
        return capitalized(line.level)
    return f"{capitalized(title)} is {line.level}"


def findings(segments: Segments, worth: Worth | None = None) -> list[str]:
    """Sentences on which clusters hold the first amounts, and on the first outcomes' range."""
    if segments.k == 1:
        return []
    worth = worth or segments.valuation
    strong, slight = list[str](), list[str]()
    for total in worth.totals[:LEADING]:
        is_slight = np.abs(total.shares - worth.shares).max() < SLIGHT
        (slight if is_slight else strong).append(_amount_finding(segments, total))
    outcomes = [_outcome_finding(segments, line) for line in worth.leading[:LEADING]]
    return strong + outcomes + slight


def worth_notes(segments: Segments) -> list[str]:
    """What each total is made of, and what it leaves out."""
    notes, worth, titles = [], segments.valuation, segments.columns.titles
    for total in worth.totals:
        title = capitalized(total.title)
        if len(total.columns) > 1:
            notes.append(f"{title} adds up {quoted(map(titles.__getitem__, total.columns), 12)}.")
        if total.blanks:
            notes.append(f"{title}: {counted(total.blanks, 'blank cell')} counted as 0.")
        if total.outside:
            notes.append(
                f"{title}: another {total.written(total.outside)} is in {segments.row_name} that "
                "were left out, and is not in the shares."
            )
    if (weight := segments.settings.weight) and (worth.totals or worth.outcomes):
        by = quoted([titles[weight]])
        notes.append(f"Shares and rates count each {segments.row_noun} by {by}.")
    return notes


def _amount_finding(segments: Segments, total: Total) -> str:
    sizes, shares, title = segments.valuation.shares, total.shares, the_amount(total)
    rows = f"the {'weighted ' if segments.settings.weight else ''}{segments.row_name}"
    if not np.isfinite(shares).all():
        low, high = int(total.values.argmin()), int(total.values.argmax())
        return (
            f"{capitalized(title)} runs from {total.written(total.values[low])} in "
            f"{segments.called(low)} to {total.written(total.values[high])} in "
            f"{segments.called(high)}."
        )
    excess = shares - sizes
    top, bottom = int(excess.argmax()), int(excess.argmin())
    if (np.abs(excess) <= np.maximum(EVEN * sizes, 0.005)).all():
        finding = f"The shares of {title} are about the same as those of {rows}."
    else:
        finding = (
            f"{segments.called(top)} is {percent(sizes[top])} of {rows} and "
            f"{percent(shares[top])} of {title}; {segments.called(bottom)} is "
            f"{percent(sizes[bottom])} of them, with {percent(shares[bottom])}."
        )
    if abs(total.outside) > 0.005 * total.values.sum():
        outside = total.written(total.outside)
        finding += f" The {segments.row_name} that were left out hold another {outside} of it."
    return finding


def _outcome_finding(segments: Segments, line: Line) -> str:
    title, overall = outcome_title(segments, line), line.written(line.overall)
    if line.form.kind in ("category", "scale"):
        title = f"The share of “{title}”"
    low, high = int(np.nanargmin(line.values)), int(np.nanargmax(line.values))
    if line.written(line.values[low]) == line.written(line.values[high]):
        return f"{title} is {overall} throughout."
    doubt = ""
    if line.column in segments.settings.features:
        doubt = " It is one of the features, so the clusters were made to differ in it."
    elif (np.abs(line.scores) * np.sqrt(segments.counts)).max() <= SURE:
        doubt = f" With so few {segments.row_name}, that could be chance."
    return (
        f"{title} runs from {line.written(line.values[low])} in {segments.called(low)} to "
        f"{line.written(line.values[high])} in {segments.called(high)}; overall it is "
        f"{overall}.{doubt}"
    )
