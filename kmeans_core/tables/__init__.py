"""A typed table, and its columns as plain floats."""
