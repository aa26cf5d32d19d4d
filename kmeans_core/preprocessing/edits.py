"""The merges and splits that an analyst makes by hand, as `Settings.edits` holds them."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from kmeans_core.engine.options import check_whole
from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_K
from kmeans_core.wording import counted


class Edit(NamedTuple):
    """Clusters go by the numbers that they have just before the edit, counted from 1.

    A merged cluster takes the lower number, and the last cluster takes the one that is freed. The
    larger half of a split keeps its number, and the other comes last. "renumber" gives each
    cluster in turn its new number: a refit ends with one, to keep the model's numbers.
    """

    action: Literal["merge", "split", "renumber"]
    clusters: tuple[int, ...]

    def destinations(self, k: int) -> list[int]:
        """Where the rows of each of k clusters go, counted from 0.

        A split has k more entries, for the rows that are nearer to its second half.
        """
        labels, named = list(range(k)), [number - 1 for number in self.clusters]
        if max(named) >= k or (self.action == "renumber" and len(named) != k):
            raise InputError(f"Cannot {self}, out of {counted(k, 'cluster')}.")
        if self.action == "renumber":
            return named
        if self.action == "split":
            return labels + [k if label in named else label for label in labels]
        kept, freed = sorted(named)
        labels[k - 1] = freed
        labels[freed] = kept
        return labels

    def __str__(self) -> str:
        which = "cluster" if self.action == "split" else "clusters"
        between = " and " if self.action == "merge" else ", "
        return f"{self.action} {which} {between.join(map(str, self.clusters))}"


def as_edits(edits: Iterable[Any]) -> tuple[Edit, ...]:
    """From pairs such as ("merge", [1, 2]) and ("split", [3])."""
    return tuple(_checked(action, clusters) for action, clusters in edits)


def cluster_count(k: int, edits: Iterable[Edit]) -> int:
    """How many clusters these edits leave of k."""
    for edit in edits:
        k = max(edit.destinations(k)) + 1
    return k


def _checked(action: Any, clusters: Iterable[object]) -> Edit:
    numbers = tuple(check_whole("A cluster's number", number, 1, MAX_K) for number in clusters)
    wanted = {"merge": 2, "split": 1, "renumber": max(numbers, default=1)}.get(action)
    if not len(numbers) == len(set(numbers)) == wanted:
        raise InputError(
            f"Cannot {action} {list(numbers)}. An edit merges two different clusters or splits "
            "one: ('merge', [1, 2]) or ('split', [3])."
        )
    return Edit(action, numbers)
