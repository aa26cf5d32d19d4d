"""The dogs and the penguins of data/, with the settings of the manual's examples."""

from pathlib import Path

from kmeans_core import Settings, read_table

DATA = Path(__file__).parents[2] / "data"
DOG_SETTINGS = Settings(
    ["height (inches)", "weight (pounds)"],
    ["breed"],
    metric="manhattan",
    center="mean",
    scale="none",
)
PENGUIN_SETTINGS = Settings(
    ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"],
    ["species", "island", "sex"],
)


def dog_table():
    return read_table(DATA / "dogs.csv")


def penguin_table():
    return read_table(DATA / "penguins.csv")
