"""What a comparison shows, in sentences that claim no more than its intervals allow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_core.engine import Init
from kmeans_core.engine.options import Floats
from kmeans_core.wording import INIT_TITLES, counted, number, percent

SAME_COST = 0.001  # Costs closer than this share count as equal.
FEWEST_SEEDS = 10
CONFIDENCE = 0.95
INTERVAL = f"{CONFIDENCE:.0%} confidence interval"


@dataclass(frozen=True)
class Verdict:
    headline: str  # the answer alone
    cost: str  # the answer with its figures
    pace: str = ""  # the same for iterations
    winner: Init | None = None  # the start that clearly beats every other on cost


@dataclass(frozen=True)
class Lead:
    """By how much, on average, the leading start's figure is below a rival's."""

    rival: Init
    mean: float
    low: float
    high: float


def judge(costs: Mapping[Init, Floats], iterations: Mapping[Init, Floats]) -> Verdict:
    """Judge from each start's final costs and iteration counts, paired by seed."""
    every = np.array(list(costs.values()))
    seeds = counted(every.shape[1], "seed")
    if len(costs) == 1:
        alone = "One start alone cannot be compared"
        spread = f"{number(every.min(), 6)} to {number(every.max(), 6)}"
        return Verdict(f"{alone}.", f"{alone}: over {seeds} its final cost ran from {spread}.")
    if every.shape[1] < FEWEST_SEEDS:
        few = f"Too few runs to tell: {seeds}, where a verdict takes at least {FEWEST_SEEDS}."
        return Verdict(few, few)

    pace, undecided = _pace(iterations), f"No clear difference here, over {seeds}"
    if every.max() <= every.min() * (1 + SAME_COST):
        same = f"all {every.size:,} runs ended within {percent(SAME_COST)} of the same cost"
        return Verdict(f"{undecided}.", f"{undecided}: {same}.", pace)

    leader, leads = leads_over_rivals(costs)
    leads = [_as_share(lead, float(costs[lead.rival].mean())) for lead in leads]
    beaten = [lead for lead in leads if lead.low > 0 and lead.mean > SAME_COST]
    told = beaten[0] if beaten else leads[-1]
    figures = (
        f"{INIT_TITLES[leader]} ended at a cost {_share(told.mean)} lower than "
        f"{INIT_TITLES[told.rival]} on average ({INTERVAL}: {_span(told)})"
    )
    if not beaten:
        widest = "at the widest gap, " if len(leads) > 1 else ""
        return Verdict(f"{undecided}.", f"{undecided}: {widest}{figures}.", pace)
    won = f"{start_title(leader)} beat {_listed(beaten)} here, over {seeds}"
    if close := [lead for lead in leads if lead not in beaten]:
        won += f", but did not clearly beat {_listed(close, 'or')}"
    else:
        figures = "it" + figures.removeprefix(INIT_TITLES[leader])
    return Verdict(f"{won}.", f"{won}: {figures}.", pace, None if close else leader)


def leads_over_rivals(values: Mapping[Init, Floats]) -> tuple[Init, list[Lead]]:
    """The start with the lowest mean, and its lead over each other, the nearest first.

    Intervals are Student's, on differences paired by seed. The leader is picked after the fact,
    so they are widened for every pair that could have been named (Bonferroni).
    """
    from scipy.special import stdtrit

    leader, *rivals = sorted(values, key=lambda init: values[init].mean())
    seeds = len(values[leader])
    t = float(stdtrit(seeds - 1, 1 - (1 - CONFIDENCE) / 2 / math.comb(len(values), 2)))
    leads = []
    for rival in rivals:
        gaps = values[rival] - values[leader]
        unit = float(np.abs(gaps).max()) or 1.0  # Squares of huge costs would overflow.
        mean, margin = float(gaps.mean()), t * unit * float((gaps / unit).std(ddof=1)) / seeds**0.5
        leads.append(Lead(rival, mean, mean - margin, mean + margin))
    return leader, leads


def search_account(search_cost: float, best_cost: float) -> str:
    """How the default search did against the best of the plain runs."""
    reached = f"The default search reaches {number(search_cost, 6)}"
    if search_cost * (1 + SAME_COST) < best_cost:
        return f"{reached}, {_share(1 - search_cost / best_cost)} below the best of these runs."
    if best_cost * (1 + SAME_COST) < search_cost:
        return f"{reached}; the best of these runs is {_share(1 - best_cost / search_cost)} lower."
    return f"{reached}, level with the best of these runs."


def start_title(init: Init) -> str:
    """A start's name at the head of a sentence or a panel."""
    title = INIT_TITLES[init]
    return title if title.startswith("k-") else title[0].upper() + title[1:]


def _pace(iterations: Mapping[Init, Floats]) -> str:
    leader, leads = leads_over_rivals(iterations)
    if not (slower := [lead for lead in leads if lead.low > 0]):
        return "No start clearly took fewer iterations."
    lead = slower[0]
    return (
        f"{start_title(leader)} took {lead.mean:.1f} fewer iterations than "
        f"{INIT_TITLES[lead.rival]} on average ({INTERVAL}: {number(lead.low, 2)} to "
        f"{number(lead.high, 2)})."
    )


def _as_share(lead: Lead, whole: float) -> Lead:
    shares = (min(1.0, value / (whole or 1.0)) for value in (lead.mean, lead.low, lead.high))
    return Lead(lead.rival, *shares)


def _share(share: float) -> str:
    return percent(share) if share < 0.001 or share >= 0.1 else f"{share:.1%}"


def _span(lead: Lead) -> str:
    if lead.low >= 0:
        return f"{_share(lead.low)} to {_share(lead.high)} lower"
    return f"{_share(-lead.low)} higher to {_share(lead.high)} lower"


def _listed(leads: Sequence[Lead], word: str = "and") -> str:
    *others, last = (INIT_TITLES[lead.rival] for lead in leads)
    return f"{', '.join(others)} {word} {last}" if others else last
