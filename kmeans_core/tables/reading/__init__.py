"""Reading a file, as people save it, into a Table."""

from kmeans_core.tables.reading.conversion import column_as, columns_as
from kmeans_core.tables.reading.reader import read_table

__all__ = ["column_as", "columns_as", "read_table"]
