"""What the visitor has chosen on the Compare starts page."""

from dataclasses import dataclass, field

import streamlit as st

from kmeans_core.comparing.comparison import Rank
from kmeans_core.comparing.trial import DEFAULT_INITS, DEFAULT_SEEDS
from kmeans_core.engine import Init
from kmeans_core.samples.catalog import DOGS
from pages.parts import session

SIDES = ("Left", "Right")


@dataclass
class Side:
    start: str  # an init, or the title of a start from chosen rows
    run: Rank | int | None = None  # a rank, a seed, or None for the sidebar's seed


@dataclass
class Choices:
    first_seed: int
    sides: list[Side]
    inits: list[Init] = field(default_factory=lambda: list(DEFAULT_INITS))
    seed_count: int = DEFAULT_SEEDS

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.seed_count)

    def replay(self, init: Init, seed: int) -> str:
        """Put a run on the side that shows its start, or else on the left. Returns the side."""
        place = next((place for place, side in enumerate(self.sides) if side.start == init), 0)
        self.sides[place] = Side(init, seed)
        return SIDES[place]


def choices() -> Choices:
    """The choices for this table. Moving the sidebar's seed takes both sides along."""
    current = session.current()
    seed = current.settings.seed
    # On eleven dogs, two starts with one seed can pick the very same rows: no race at all.
    sides = [Side(init, "typical" if current.sample == DOGS else None) for init in DEFAULT_INITS]
    found: Choices = st.session_state.setdefault(current.key("comparing"), Choices(seed, sides))
    if found.first_seed != seed:
        found.first_seed = seed
        found.sides = [Side(side.start) for side in found.sides]
    return found
