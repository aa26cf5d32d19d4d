"""Each row's cluster and distances, and the output columns that report them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kmeans_core.engine import Nearest
from kmeans_core.preprocessing.step import Screening
from kmeans_core.tables.statistics import Floats, Integers, Mask
from kmeans_core.threads import run_parallel
from kmeans_core.wording import counted

ADDED_COLUMNS = (
    "cluster",
    "cluster_name",
    "cluster_distance",
    "cluster_second",
    "cluster_margin",
    "cluster_note",
)

FAR_NOTE = "farther from its centre than any training row"


@dataclass(frozen=True, eq=False)
class Placement:
    """Each row's cluster and distances. A row that is left out has label -1 and NaNs."""

    labels: Integers
    distances: Floats
    second: Integers
    margins: Floats  # how much farther the second-nearest centre is
    screening: Screening
    far: Mask  # whether it is farther from its centre than any training row
    unseen: NDArray[np.uint16] | None = None  # how many of a row's categories are new to the model

    @classmethod
    def of(cls, nearest: Nearest, row_points: Integers, screening: Screening) -> "Placement":
        """Copy each point's result to the rows that it stands for."""
        by_row = run_parallel(lambda values: np.asarray(values)[row_points], nearest)
        return cls.of_rows(Nearest(*by_row), screening)

    @classmethod
    def of_rows(
        cls, nearest: Nearest, screening: Screening, limits: Floats | None = None
    ) -> "Placement":
        """The placement from `nearest`, which covers left-out rows too. Its arrays are overwritten.

        A row is far when its distance is above its cluster's entry in `limits`.
        """
        labels, second = nearest.labels.astype(np.intp), nearest.second.astype(np.intp)
        distances, margins = nearest.distances, nearest.second_distances
        left_out = np.flatnonzero(screening.status)
        labels[left_out], second[left_out], distances[left_out] = -1, -1, np.nan
        margins -= distances
        margins[margins < 0] = 0
        margins[second < 0] = np.nan
        far = np.zeros(len(labels), np.bool_) if limits is None else distances > limits[labels]
        return cls(labels, distances, second, margins, screening, far)

    def take(self, rows: Integers) -> "Placement":
        return Placement(
            self.labels[rows],
            self.distances[rows],
            self.second[rows],
            self.margins[rows],
            self.screening.take(rows),
            self.far[rows],
            None if self.unseen is None else self.unseen[rows],
        )

    def without(self, rows: Integers, reason: str) -> "Placement":
        """A copy with these rows left out for this reason, which replaces any earlier reason."""
        status, out = self.screening.status.copy(), np.zeros(len(self.labels), np.bool_)
        status[rows], out[rows] = 0, True
        return Placement(
            np.where(out, -1, self.labels),
            np.where(out, np.nan, self.distances),
            np.where(out, -1, self.second),
            np.where(out, np.nan, self.margins),
            replace(self.screening, status=status).without(rows, reason),
            self.far & ~out,
            self.unseen,
        )

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """The added columns, with clusters numbered from 1."""
        values = (
            pd.arrays.IntegerArray(self.labels + 1, self.labels < 0),
            texts_at(names, self.labels),
            self.distances,
            pd.arrays.IntegerArray(self.second + 1, self.second < 0),
            self.margins,
            self._notes(),
        )
        return pd.DataFrame(dict(zip(ADDED_COLUMNS, values, strict=True)), copy=False)

    def rows(self, frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """Every input row and column, plus the added columns."""
        return beside(frame, self.columns(names))

    def _notes(self) -> pd.api.extensions.ExtensionArray:
        status, blanks = self.screening.status, self.screening.blanks
        unseen = np.zeros_like(blanks) if self.unseen is None else self.unseen
        noted = np.flatnonzero(status | blanks | unseen | self.far)
        # Pack the four 16-bit fields into one integer, so that each distinct note is built once.
        facts = np.column_stack([fact[noted] for fact in (status, blanks, unseen, self.far)])
        codes = np.full(len(status), -1)
        codes[noted], distinct = pd.factorize(facts.astype(np.uint16).view(np.int64).ravel())
        notes = [self._note(*row) for row in distinct.view(np.uint16).reshape(-1, 4).tolist()]
        return texts_at(notes, codes)

    def _note(self, status: int, blanks: int, unseen: int, far: int) -> str:
        if status:
            return f"left out: {self.screening.reasons[status - 1]}"
        counts = {"blank feature": blanks, "new value": unseen}
        parts = [counted(count, noun) for noun, count in counts.items() if count]
        return "; ".join([*parts, FAR_NOTE] if far else parts)


def beside(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The frame, with its index and column labels, and then the added columns."""
    names = names_beside_added(list(map(str, frame.columns)), list(added))
    labels = [old if str(old) == new else new for old, new in zip(frame, names, strict=True)]
    return pd.concat([frame.set_axis(labels, axis=1), added.set_axis(frame.index)], axis=1)


def names_beside_added(columns: Sequence[str], added: Sequence[str] = ADDED_COLUMNS) -> list[str]:
    """The input's column names, with `_previous` appended to any that an added column takes."""
    taken = {name.lower() for name in (*columns, *added)}
    renamed = []
    for name in columns:
        if name.lower() in added:  # Excel tables and databases ignore letter case.
            while name.lower() in taken:
                name += "_previous"
            taken.add(name.lower())
        renamed.append(name)
    return renamed


def texts_at(texts: Sequence[str], codes: Integers) -> pd.api.extensions.ExtensionArray:
    """The text at each code, or a missing value where the code is -1."""
    return pd.array(pa.array(texts, pa.large_string()).take(pa.array(codes, mask=codes < 0)), "str")
