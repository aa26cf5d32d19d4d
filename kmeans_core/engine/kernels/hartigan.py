"""Moving single rows between their two nearest centres."""

from kmeans_core.engine.kernels.compiling import kernel
from kmeans_core.engine.options import Floats, Labels

MAX_PASSES = 20


@kernel
def move_rows(
    X: Floats, weights: Floats, labels: Labels, others: Labels, means: Floats, sizes: Floats
) -> None:
    n, d = X.shape
    for i in range(n):
        j = labels[i]
        sizes[j] += weights[i]
        share = weights[i] / sizes[j] if weights[i] else 0.0
        for f in range(d):
            means[j, f] += share * (X[i, f] - means[j, f])
    for _ in range(MAX_PASSES):
        moved = False
        for i in range(n):
            own, other, weight = labels[i], others[i], weights[i]
            stay = go = 0.0
            for f in range(d):
                stay += (X[i, f] - means[own, f]) * (X[i, f] - means[own, f])
                go += (X[i, f] - means[other, f]) * (X[i, f] - means[other, f])
            left, joined = sizes[own] - weight, sizes[other] + weight
            gains = go * sizes[other] * left < stay * sizes[own] * joined * (1 - 1e-12)
            if gains and weight and left > 1e-6 * weight:
                for f in range(d):
                    means[own, f] -= weight / left * (X[i, f] - means[own, f])
                    means[other, f] += weight / joined * (X[i, f] - means[other, f])
                labels[i], others[i], sizes[own], sizes[other] = other, own, left, joined
                moved = True
        if not moved:
            break
