"""Tables to try the product on, each with settings that suit it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kmeans_core.app_files import APP_FOLDER
from kmeans_core.reading import read_table
from kmeans_core.samples import generated, survey
from kmeans_core.settings import Settings
from kmeans_core.tables.table import Table, as_table


@dataclass(frozen=True)
class Sample:
    title: str
    shows: str
    settings: Settings
    source: str | Callable[[int, np.random.Generator], pd.DataFrame]  # a file in data/, or a maker
    rows: int = 600  # of a generated table, as is the seed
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
            survey.RATINGS,
            ("respondent",),
            k=4,
            weight="weight",
            missing_codes=tuple((name, (str(survey.REFUSED),)) for name in survey.RATINGS),
            tick_boxes=(survey.BOXES,),
        ),
        survey.shopper_survey,
    ),
    Sample(
        "Separated blobs (generated)",
        "Five round groups, well apart: the case that k-means was made for.",
        replace(_PLANE, k=5),
        generated.separated_blobs,
    ),
    Sample(
        "Many small blobs (generated)",
        "Twenty groups. A random start nearly always puts two centres in one and misses another.",
        replace(_PLANE, k=20),
        generated.many_small_blobs,
        1000,
    ),
    Sample(
        "Unequal sizes (generated)",
        "One large group and two small ones. Splitting the large one costs less than finding both.",
        _PLANE,
        generated.unequal_sizes,
    ),
    Sample(
        "Stretched groups (generated)",
        "Three long, thin groups. k-means prefers round clusters, so it cuts across them.",
        _PLANE,
        generated.stretched_groups,
    ),
    Sample(
        "Rings (generated)",
        "One ring inside another. No start helps: k-means can only draw straight borders.",
        replace(_PLANE, k=2),
        generated.rings,
    ),
    Sample(
        "Blobs with outliers (generated)",
        "Three groups and a few far rows. Medians ignore them; farthest-first starts on them.",
        replace(_PLANE, metric="manhattan"),
        generated.blobs_with_outliers,
    ),
    Sample(
        "Random whole numbers (generated)",
        "Points from 0 to 49 with no groups at all. k-means returns four all the same.",
        replace(_PLANE, labels=(), k=4),
        generated.whole_number_points,
        30,
    ),
)
