"""Tables to try the product on, each with settings that suit it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike

from kmeans_core.files import APP_FOLDER
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.statistics import Floats, Integers
from kmeans_core.tables.table import Table, as_table


def separated_blobs(rows: int, random: Generator) -> pd.DataFrame:
    angles = np.arange(5) * 2 * np.pi / 5 + random.uniform(0, np.pi)
    return _blobs(10 * _directions(angles), _groups(rows, np.ones(5)), 1.2, random)


def many_small_blobs(rows: int, random: Generator) -> pd.DataFrame:
    grid = 10.0 * np.argwhere(np.ones((5, 4))) + random.uniform(-2, 2, (20, 2))
    return _blobs(grid, _groups(rows, np.ones(20)), 0.5, random)


def unequal_sizes(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, [0.88, 0.06, 0.06])
    centers = np.array([[0.0, 0.0], [10.0, 2.2], [10.0, -2.2]])
    return _blobs(centers, groups, np.array([2.5, 0.5, 0.5])[groups, None], random)


def stretched_groups(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, np.ones(3))
    along, across = random.normal(0, 6, rows), random.normal(3.0 * groups, 0.4)
    return _frame(np.column_stack([along - across, along + across]) / np.sqrt(2), groups)


def rings(rows: int, random: Generator) -> pd.DataFrame:
    groups = _groups(rows, [1, 2])
    radii = random.normal(np.array([3.0, 9.0])[groups], 0.4)
    return _frame(radii[:, None] * _directions(random.uniform(0, 2 * np.pi, rows)), groups)


def blobs_with_outliers(rows: int, random: Generator) -> pd.DataFrame:
    strays = max(3, rows // 50)
    centers = np.array([[-6.0, -4.0], [6.0, -4.0], [0.0, 6.0]])
    frame = _blobs(centers, _groups(rows - strays, np.ones(3)), 1.2, random)
    far = random.uniform(35, 70, (strays, 1)) * _directions(random.uniform(0, np.pi / 2, strays))
    outliers = _frame(far, np.zeros(strays, np.intp)).assign(group="outlier")
    return pd.concat([frame, outliers], ignore_index=True)


def whole_number_points(rows: int, random: Generator) -> pd.DataFrame:
    return pd.DataFrame(random.integers(0, 50, (rows, 2)), columns=["x", "y"])


def _groups(rows: int, shares: ArrayLike) -> Integers:
    bounds = np.cumsum(shares) / np.sum(shares)
    return np.searchsorted(bounds, (np.arange(rows) + 0.5) / rows)


def _directions(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _blobs(
    centers: Floats, groups: Integers, spread: float | Floats, random: Generator
) -> pd.DataFrame:
    return _frame(centers[groups] + spread * random.normal(size=(len(groups), 2)), groups)


def _frame(points: Floats, groups: Integers) -> pd.DataFrame:
    letters = np.array(list("ABCDEFGHIJKLMNOPQRST"))
    return pd.DataFrame(points.round(3), columns=["x", "y"]).assign(group=letters[groups])


MATTERS = "How much does this matter? - "
USES = "Where have you shopped this month? - "
# Each item, and the kind of shopper who cares about it: 0 thrifty, 1 hurried, 2 green, 3 keen cook.
ITEMS = {
    "Low prices": 0, "Special offers": 0, "Own brands": 0,
    "Quick checkout": 1, "Home delivery": 1, "Ready meals": 1,
    "Local produce": 2, "Organic range": 2, "Less packaging": 2,
    "Fresh counters": 3, "Rare ingredients": 3, "Expert advice": 3,
}  # fmt: skip
SHOPS = ("Discounter", "Online", "Farm shop", "Delicatessen")
RATINGS = tuple(MATTERS + item for item in ITEMS)
BOXES = tuple(USES + shop for shop in SHOPS)
REFUSED = -1


def shopper_survey(rows: int, random: Generator) -> pd.DataFrame:
    """Ratings by four kinds of shopper, hidden by personal rating levels until rows are centred."""
    kinds = random.choice(4, rows, p=[0.32, 0.28, 0.22, 0.18])
    cares = kinds[:, None] == np.array(list(ITEMS.values()))
    levels = random.normal(2.7, 0.85, (rows, 1))
    answers = (levels + 1.3 * cares + random.normal(0, 0.55, cares.shape)).round().clip(1, 5)
    answers[random.random(cares.shape) < 0.015] = REFUSED
    answers[random.random(rows) < 0.015] = 3
    weights = random.lognormal(0, 0.3, rows)
    ticked = random.random((rows, 4)) < np.where(kinds[:, None] == np.arange(4), 0.85, 0.25)
    return pd.DataFrame(
        {
            "respondent": [f"R{number:04}" for number in range(1, rows + 1)],
            "weight": (weights / weights.mean()).round(3),
            **dict(zip(RATINGS, answers.astype(int).T, strict=True)),
            **{
                box: pd.Series(ticks).map({True: "Yes"})
                for box, ticks in zip(BOXES, ticked.T, strict=True)
            },
            "age": (random.normal(np.array([48, 34, 41, 55])[kinds], 12)).clip(18, 85).astype(int),
        }
    )


@dataclass(frozen=True)
class Sample:
    title: str
    shows: str
    settings: Settings
    source: str | Callable[[int, np.random.Generator], pd.DataFrame]  # a file in data/, or a maker
    rows: int = 600  # `rows` and `seed` apply only to a generated table.
    seed: int = 0

    @property
    def is_generated(self) -> bool:
        return callable(self.source)

    def table(self) -> Table:
        if isinstance(self.source, str):
            return read_table(APP_FOLDER / "data" / self.source)
        return as_table(self.source(self.rows, np.random.default_rng(self.seed)), self.title)


_PLANE = Settings(("x", "y"), ("group",), scale="none")

DOGS = Sample(
    "Dogs",
    "Eleven breeds by height and weight: small enough to check on paper.",
    Settings(
        ("height (inches)", "weight (pounds)"),
        ("breed",),
        metric="manhattan",
        center="mean",
        scale="none",
    ),
    "dogs.csv",
)

MANY_BLOBS = Sample(
    "Many small blobs (generated)",
    "Twenty groups. A random start nearly always puts two centres in one and misses another.",
    replace(_PLANE, k=20),
    many_small_blobs,
    1000,
)

SAMPLES = (
    DOGS,
    Sample(
        "Palmer penguins",
        "344 penguins of three species. Data by Horst, Hill and Gorman, Palmer Station LTER (CC0).",
        Settings(
            ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"),
            ("species", "island", "sex"),
        ),
        "penguins.csv",
    ),
    Sample(
        "Order lines (generated)",
        "A made-up shop's year, a line for each thing sold. Roll it up to cluster the customers.",
        Settings(("Quantity", "Price"), ("Customer", "Product")),
        "orders.csv",
    ),
    Sample(
        "Shopper survey (generated)",
        "600 made-up shoppers rate twelve things. Who rates high hides what each cares about.",
        Settings(
            RATINGS,
            ("respondent",),
            k=4,
            weight="weight",
            missing_codes=tuple((name, (str(REFUSED),)) for name in RATINGS),
            tick_boxes=(BOXES,),
        ),
        shopper_survey,
    ),
    Sample(
        "Separated blobs (generated)",
        "Five round groups, well apart: the case that k-means was made for.",
        replace(_PLANE, k=5),
        separated_blobs,
    ),
    MANY_BLOBS,
    Sample(
        "Unequal sizes (generated)",
        "One large group and two small ones. Splitting the large one costs less than finding both.",
        _PLANE,
        unequal_sizes,
    ),
    Sample(
        "Stretched groups (generated)",
        "Three long, thin groups. k-means prefers round clusters, so it cuts across them.",
        _PLANE,
        stretched_groups,
    ),
    Sample(
        "Rings (generated)",
        "One ring inside another. No start helps: k-means can only draw straight borders.",
        replace(_PLANE, k=2),
        rings,
    ),
    Sample(
        "Blobs with outliers (generated)",
        "Three groups and a few far rows. Medians ignore them; farthest-first starts on them.",
        replace(_PLANE, metric="manhattan"),
        blobs_with_outliers,
    ),
    Sample(
        "Random whole numbers (generated)",
        "Points from 0 to 49 with no groups at all. k-means returns four all the same.",
        replace(_PLANE, labels=(), k=4),
        whole_number_points,
        30,
    ),
)
