"""Where to write each point's label so that it covers as little else as it can."""

from collections.abc import Sequence

import numpy as np

from kmeans_core.tables.weighted import Floats

# In pixels, for a plot of the usual size.
PLOT = np.array([820.0, 330.0])
LETTER_WIDTH, LINE_HEIGHT, MARKER_RADIUS = 6.2, 14.0, 9.0
SIDES = {
    "top center": (0, 1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "bottom center": (0, -1),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "top left": (-1, 1),
    "bottom left": (-1, -1),
}


def label_sides(points: Floats, texts: Sequence[str], markers: Floats) -> list[str]:
    """A Plotly `textposition` for each of the (n, 2) points, clear of other `markers` too."""
    everything = np.vstack([points, markers])
    spans = np.ptp(everything, axis=0)
    middles = (everything - everything.min(axis=0)) / np.where(spans > 0, spans, 1) * PLOT
    halves = np.full_like(middles, MARKER_RADIUS)
    directions, sides = np.array(list(SIDES.values())), []
    for point, text in zip(middles.copy(), texts, strict=False):
        half = np.array([len(text) * LETTER_WIDTH, LINE_HEIGHT]) / 2
        places = point + directions * (half + MARKER_RADIUS)
        overlaps = (halves + half - np.abs(places[:, None] - middles)).clip(0, 2 * half)
        outside = (np.abs(places[:, 0] - PLOT[0] / 2) + half[0] - PLOT[0] * 0.56).clip(min=0)
        best = int(np.argmin((overlaps.prod(axis=2).sum(axis=1) + outside * LINE_HEIGHT).round()))
        middles, halves = np.vstack([middles, places[best]]), np.vstack([halves, half])
        sides.append(list(SIDES)[best])
    return sides
