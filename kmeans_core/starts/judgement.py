"""What a comparison shows, in sentences that claim no more than its intervals allow."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_core.engine import Floats, Init
from kmeans_core.wording import INIT_TITLES, counted, listed, number, percent

SAME_COST = 0.001  # Costs closer than this share count as equal.
CLEARLY_WORSE = 0.02  # A larger relative excess in cost is more than a few border rows explain.
FEWEST_SEEDS = 10
CONFIDENCE = 0.95
INTERVAL = f"{CONFIDENCE:.0%} confidence interval"


@dataclass(frozen=True)
class Judgement:
    cost: str  # which start ends at the lower cost, with the figures
    iterations: str = ""  # which takes fewer iterations
    is_decided: bool = False  # whether any start clearly beats any other


@dataclass(frozen=True)
class Lead:
    """By how much the leading start's mean is below a rival's, with its confidence interval."""

    rival: Init
    mean: float
    low: float
    high: float


def judge(costs: Mapping[Init, Floats], iterations: Mapping[Init, Floats]) -> Judgement:
    """Judge from each start's final costs and iteration counts, paired by seed."""
    all_costs = np.array(list(costs.values()))
    seeds = counted(all_costs.shape[1], "seed")
    if len(costs) == 1:
        alone = "One start alone cannot be compared"
        spread = f"{number(all_costs.min(), 6)} to {number(all_costs.max(), 6)}"
        return Judgement(f"{alone}: over {seeds} its final cost ran from {spread}.")
    leader, *rivals = _by_mean(costs)
    if all_costs.shape[1] < FEWEST_SEEDS:
        few = f"Too few runs to tell, with {seeds} where a verdict takes {FEWEST_SEEDS}"
        return Judgement(f"{few}: {_mean_costs(costs, leader, *rivals)}.")

    speed, undecided = _iterations_sentence(iterations), f"No clear difference here, over {seeds}"
    if all_costs.max() <= all_costs.min() * (1 + SAME_COST):
        same = f"all {all_costs.size:,} runs ended within {percent(SAME_COST)} of the same cost"
        return Judgement(f"{undecided}: {same}.", speed)

    t = _critical_t(*all_costs.shape)
    leads = [Lead(rival, *_saving(costs[leader], costs[rival], t)) for rival in rivals]
    beaten = [lead for lead in leads if lead.low > 0 and lead.mean > SAME_COST]
    quoted = beaten[0] if beaten else leads[-1]
    saving = f"{_share(quoted.mean)} lower ({INTERVAL}: {_span(quoted)})"
    figures = f"{_mean_costs(costs, leader, quoted.rival)}, or {saving}"
    if not beaten:
        widest = "at the widest gap, " if len(leads) > 1 else ""
        return Judgement(f"{undecided}: {widest}{figures}.", speed)
    caveat = _caveat(costs, leader, quoted.rival)
    where = "on mean cost" if caveat else "here"
    losers = listed(INIT_TITLES[lead.rival] for lead in beaten)
    won = f"{start_title(leader)} beat {losers} {where}, over {seeds}"
    if close := [INIT_TITLES[lead.rival] for lead in leads if lead not in beaten]:
        won += f", but did not clearly beat {listed(close, 'or')}"
    return Judgement(f"{won}: {figures}.{caveat}", speed, is_decided=True)


def failure_sentence(excesses: Mapping[Init, Floats]) -> str:
    """How often each start ends clearly worse than the best run, and by how much.

    `excesses` holds each run's final cost above the best, as a share of it.
    """
    failures = {init: runs[runs > CLEARLY_WORSE] for init, runs in excesses.items()}
    seeds = len(next(iter(excesses.values())))
    if not any(map(len, failures.values())):
        runs = counted(seeds * len(excesses), "run")
        return f"Of {runs}, none ends over {percent(CLEARLY_WORSE)} above the best cost."

    def count(init: Init) -> str:
        return f"{len(failures[init]):,}" if len(failures[init]) else "none"

    def amount(init: Init) -> str:
        return f", typically by {_share(np.median(failures[init]))}" if len(failures[init]) else ""

    worst, *others = sorted(failures, key=lambda init: -len(failures[init]))
    clauses = [
        f"{start_title(worst)} ends clearly worse than the best in {count(worst)} of "
        f"{counted(seeds, 'run')}{amount(worst)}",
        *(f"{INIT_TITLES[init]} in {count(init)}{amount(init)}" for init in others),
    ]
    return f"{'; '.join(clauses)}."


def search_sentence(search_cost: float, best_cost: float) -> str:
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


def _by_mean(values: Mapping[Init, Floats]) -> list[Init]:
    """The starts, from the lowest mean up."""
    return sorted(values, key=lambda init: values[init].mean())


def _mean_costs(costs: Mapping[Init, Floats], *inits: Init) -> str:
    means = (f"{number(costs[init].mean(), 5)} for {INIT_TITLES[init]}" for init in inits)
    return f"the mean cost is {listed(means)}"


def _critical_t(starts: int, seeds: int) -> float:
    """The critical t, Bonferroni-corrected for all pairs, as the leader is picked afterwards."""
    from scipy.special import stdtrit

    return float(stdtrit(seeds - 1, 1 - (1 - CONFIDENCE) / 2 / math.comb(starts, 2)))


def _saving(leader: Floats, rival: Floats, t: float) -> tuple[float, float, float]:
    """The share by which the leader's mean is below the rival's, and that share's interval.

    Fieller's (1954) interval allows for the error of both means. It holds the ratios r at which a
    paired t-test finds leader - r * rival to be no different from 0. It is cut off at what the
    costliest and the cheapest run would allow.
    """
    if not rival.any():
        return 0.0, 0.0, 0.0
    pair = np.array([leader, rival]) / rival.mean()  # Squares of huge costs would overflow.
    ratio, errors = float(pair[0].mean()), t**2 * np.cov(pair) / len(rival)
    a, b, c = 1 - errors[1, 1], ratio - errors[0, 1], ratio**2 - errors[0, 0]
    low, high = 0.0, math.inf  # the interval if the rival's mean is not significantly above 0
    if a > 0:
        reach = math.sqrt(max(0.0, b * b - a * c))
        low, high = (b - reach) / a, (b + reach) / a
    cheapest, costliest = float(pair.min()), float(pair.max())
    low, high = max(low, cheapest / costliest), min(high, costliest / (cheapest or 1e-300))
    return 1 - ratio, 1 - high, 1 - low


def _caveat(costs: Mapping[Init, Floats], leader: Init, rival: Init) -> str:
    """A sentence on the other figures, if one favours the rival or none favours the leader."""
    best = min(values.min() for values in costs.values()) * (1 + SAME_COST)
    figures: dict[str, Callable[[Floats], Any]] = {
        "the best cost": np.min,
        "the median cost": np.median,
        "the worst cost": np.max,
        "the share that reach the best": lambda values: np.mean(values > best),
    }

    def favouring(one: Init, other: Init) -> list[str]:
        return [
            name
            for name, figure in figures.items()
            if figure(costs[one]) * (1 + SAME_COST) < figure(costs[other])
        ]

    against, backing = favouring(rival, leader), favouring(leader, rival)
    if backing and not against:
        return ""
    level = [name for name in figures if name not in against + backing]
    said = [f"{INIT_TITLES[rival]} does better on {listed(against)}"] if against else []
    said += [f"the two tie on {listed(level)}"] if level else []
    return f" But {', and '.join(said)}. The mean also counts how often a start ends badly."


def _iterations_sentence(iterations: Mapping[Init, Floats]) -> str:
    """Which start takes fewer iterations, by Student's interval on the differences by seed."""
    leader, *rivals = _by_mean(iterations)
    seeds = len(iterations[leader])
    for rival in rivals:
        gaps = iterations[rival] - iterations[leader]
        mean = float(gaps.mean())
        margin = _critical_t(len(iterations), seeds) * float(gaps.std(ddof=1)) / seeds**0.5
        if mean > margin:
            return (
                f"{start_title(leader)} took {mean:.1f} fewer iterations than "
                f"{INIT_TITLES[rival]} on average ({INTERVAL}: {number(mean - margin, 2)} to "
                f"{number(mean + margin, 2)})."
            )
    return "No start clearly took fewer iterations."


def _share(share: float) -> str:
    """A percentage, with a decimal between 0.1% and 10%."""
    if share > 1:
        return f"{number(100 * share, 2)}%"
    return percent(share) if share < 0.001 or share >= 0.1 else f"{share:.1%}"


def _span(lead: Lead) -> str:
    """The lead's confidence interval, in words."""
    if max(-lead.low, lead.high) < SAME_COST:
        return f"a gap of under {percent(SAME_COST)}"
    if lead.low >= 0:
        return f"{_share(lead.low) if lead.low >= SAME_COST else '0'} to {_share(lead.high)} lower"
    higher = "far" if lead.low < -10 else _share(-lead.low)
    return f"{higher} higher to {_share(lead.high)} lower"
