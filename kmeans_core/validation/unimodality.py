"""Could these values, sorted, come from a density with one peak? Each test gives a p-value."""

import math

import numpy as np

from kmeans_core.tables.weighted import Floats

STEPS = 400  # of the distribution function; more find under 5% more of a real dip
BESIDE_GAP = 12  # values on each side of a gap whose crowding is compared with it
_DENSITIES = np.geomspace(0.1, 10, 20)  # as multiples of the mean density
_FINER = np.geomspace(0.8, 1.25, 11)


def dip(line: Floats) -> float:
    """Hartigan's dip, which is half of Müller and Sawitzki's (1991) excess mass.

    Above a given density, how much more mass do the best two intervals hold than the best one?
    The density at which that is greatest is found on a grid, so the dip is never overstated.
    """
    ranks = np.linspace(0, len(line) - 1, min(len(line), STEPS)).astype(np.intp)
    places = (line[ranks] - line[0]) / (line[-1] - line[0])

    def gains(densities: Floats) -> Floats:
        excess = ranks / len(line) - densities[:, None] * places
        left = np.maximum.accumulate(excess - np.minimum.accumulate(excess, axis=1), axis=1)
        right = np.maximum.accumulate(excess[:, ::-1], axis=1)[:, ::-1] - excess
        return np.asarray((left[:, :-1] + right[:, 1:]).max(axis=1) - left[:, -1])

    best = _DENSITIES[gains(_DENSITIES).argmax()]
    return (float(gains(best * _FINER).max()) + 1 / len(line)) / 2


def dip_p(line: Floats) -> float:
    """The chance of so large a dip in uniform values, the worst case with one peak.

    The constants are fitted to the simulated tail, from 8 to 20,000 values and p from 0.1 to 1e-4.
    """
    if line[0] == line[-1]:
        return 1.0
    scaled = dip(line) * (math.sqrt(len(line)) + 0.9)
    return min(1.0, 7 * math.exp(-16 * scaled**2))


def gap_p(line: Floats) -> float:
    """The chance of the widest gap, with the values as crowded as they are on both sides of it.

    With one peak, the density on one side is no higher than in the gap. The dip weighs mass, and so
    misses a small tight group however far away it lies.
    """
    steps = np.diff(line)[2:-2]
    if not len(steps) or not steps.max():
        return 1.0
    after = int(steps.argmax()) + 3
    sides = line[:after][-BESIDE_GAP:], line[after:][:BESIDE_GAP]
    chances = [(np.ptp(side) / (np.ptp(side) + steps.max())) ** (len(side) - 1) for side in sides]
    return min(1.0, len(line) * float(max(chances)))
