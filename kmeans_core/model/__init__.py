"""The fit of a table, and the model that places new rows."""
