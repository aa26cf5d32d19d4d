"""Reading a file, as people save it, into a Table."""

from kmeans_core.reading.conforming import column_as
from kmeans_core.reading.read import read_table

__all__ = ["column_as", "read_table"]
