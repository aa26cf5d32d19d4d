"""A model as its users hold it."""

from collections.abc import Sequence
from os import PathLike

import pandas as pd

from kmeans_core.files import write_atomically
from kmeans_core.model import model_file
from kmeans_core.model.assigning import assign
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.moves import Moves, moves_between
from kmeans_core.model.pairing import Periods
from kmeans_core.tables.table import Table, as_table

DIALECTS = ("duckdb", "sqlite", "postgres", "spark")


class Model(FittedModel):
    def assign(self, table: Table | pd.DataFrame) -> pd.DataFrame:
        """The table's rows with their clusters, shaped like `Clustering.rows`.

        A DataFrame keeps its index, its column labels and its types.
        """
        rows = self.pipeline.select(as_table(table))
        placement = self.place(self.pipeline.columns_of(rows.table)[0], rows.screening)
        as_given = isinstance(table, pd.DataFrame) and rows.owners is None
        return placement.rows(table if as_given else rows.table.frame, self.names)

    def moves(
        self, before: Table | pd.DataFrame, after: Table | pd.DataFrame, id: str | None = None
    ) -> Moves:
        """Who changed cluster from one table to the other, with rows matched by the column `id`.

        Without `id`, the likeliest column is taken. A model that rolls up a log takes two logs.
        """
        return moves_between(assign(self, before), assign(self, after), id)

    def moves_within(
        self,
        log: Table | pd.DataFrame,
        earlier: object = None,
        later: object = None,
        *,
        days: int | None = None,
    ) -> Moves:
        """Who changed cluster between two periods of one log, given by their last days.

        By default they are the log's last window and the one before it.
        """
        table = as_table(log)
        periods = Periods.of(self, table, earlier, later, days)
        before, after = (self.as_of(day, periods.days) for day in (periods.earlier, periods.later))
        return moves_between(assign(before, table), assign(after, table))

    def to_sql(
        self,
        name: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        columns: Sequence[str] | None = None,
    ) -> str:
        """One SELECT of every column of the table `name`, plus "cluster".

        `name` may be "schema.table", or a list of such parts if one holds a dot. Give the table's
        `columns` if they are spelt differently than in the fit, or one is "cluster" already.
        """
        from kmeans_core.model.query import query  # SQLGlot is slow to import.

        return query(self, name, dialect, columns)

    def to_json(self) -> str:
        """The text of the model's file."""
        return model_file.to_json(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        with write_atomically(path) as file:
            file.write(self.to_json().encode())


def load_model(path_or_bytes: str | PathLike[str] | bytes) -> Model:
    """The model in a file that `Model.save` wrote."""
    return Model(**vars(model_file.load(path_or_bytes)))
