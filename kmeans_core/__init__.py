"""K-means Workbench: find the groups in a table."""
