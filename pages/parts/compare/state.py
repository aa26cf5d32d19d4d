"""What the visitor has chosen on the Compare starts page."""

from dataclasses import dataclass, field

from kmeans_core.engine import Init
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.samples import DOGS
from kmeans_core.starts.comparison import Rank
from kmeans_core.starts.trial import DEFAULT_INITS, DEFAULT_SEEDS, Start
from pages.parts.state import session

SIDES = ("Left", "Right")


@dataclass
class Side:
    start: str  # an init, or the title of a start from chosen rows
    run: Rank | int | None = None  # a rank, a seed, or None for the first seed


@dataclass
class CompareChoices:
    sides: list[Side]
    inits: list[Init] = field(default_factory=lambda: list(DEFAULT_INITS))
    first_seed: int = 0
    seed_count: int = DEFAULT_SEEDS
    followed: Start = field(default_factory=lambda: Start(DEFAULT_INITS[1]))  # the sidebar's

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.seed_count)

    def replay(self, init: Init, seed: int) -> str:
        """Put a run on the side that shows its start, or else on the left. Returns the side."""
        place = next((place for place, side in enumerate(self.sides) if side.start == init), 0)
        self.sides[place] = Side(init, seed)
        return SIDES[place]

    def follow(self, settings: Settings) -> None:
        """A new seed in the sidebar takes both sides along. A new start takes the right side."""
        old = self.followed
        new = Start(settings.init if isinstance(settings.init, str) else old.init, settings.seed)
        if new.seed != old.seed:
            self.first_seed, self.sides = new.seed, [Side(side.start) for side in self.sides]
        if new.init != old.init:
            left, right = self.sides
            if left.start == new.init:
                left.start = next(init for init in DEFAULT_INITS if init != new.init)
            right.start = new.init
            kept = [init for init in self.inits if init not in (old.init, new.init)]
            others = kept or [next(init for init in DEFAULT_INITS if init != new.init)]
            self.inits = [*others, new.init]
        self.followed = new


def choices() -> CompareChoices:
    """The choices for this table."""
    current = session.current()
    # On eleven dogs, two starts with one seed can pick the very same rows: no race at all.
    sides = [Side(init, "typical" if current.sample == DOGS else None) for init in DEFAULT_INITS]
    found: CompareChoices = current.analysis.kept.setdefault("comparing", CompareChoices(sides))
    found.follow(current.settings)
    return found


def adopt(start: Start) -> None:
    """Make a run the one that every page shows, and leave this page's own choices as they are."""
    current = session.current()
    choices().followed = Start(start.init, start.seed)
    current.change_to(start.applied_to(current.settings), "show this run")
