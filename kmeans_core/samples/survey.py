"""A made-up questionnaire about food shopping, with the habits of a real one."""

import numpy as np
import pandas as pd
from numpy.random import Generator

MATTERS = "How much does this matter? - "
USES = "Where have you shopped this month? - "
# What each of four kinds of shopper cares about: thrifty, hurried, green, keen cook.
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
    """Some people rate everything high or low, and that hides the four kinds until centred."""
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
                box: pd.Series(own).map({True: "Yes"})
                for box, own in zip(BOXES, ticked.T, strict=True)
            },
            "age": (random.normal(np.array([48, 34, 41, 55])[kinds], 12)).clip(18, 85).astype(int),
        }
    )
