"""Timing and Markdown tables, for every benchmark."""

import math
import time
from collections.abc import Callable, Iterable, Sequence


def seconds(work: Callable[[], object], *, repeats: int = 5, budget: float = 1.0) -> float:
    """The best of up to `repeats` calls. No new call starts once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def duration(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def ratio(value: float) -> str:
    return f"{value:.2f}x" if value < 10 else f"{value:.0f}x"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it arrives, so that a generator shows its progress."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
