"""Reading a file, as people save it, into a Table."""

from kmeans_core.tables.reading.read import column_as, read_table

__all__ = ["column_as", "read_table"]
