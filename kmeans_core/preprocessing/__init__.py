"""The pipeline from a table to the matrix that is clustered, and its steps."""
