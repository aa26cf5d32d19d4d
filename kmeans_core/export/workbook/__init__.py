"""The Excel workbook."""

from kmeans_core.export.workbook.sheets import row_limit_note, write_rows_workbook, write_workbook

__all__ = ["row_limit_note", "write_rows_workbook", "write_workbook"]
