"""A fitted pipeline and its centres: the file, the SQL, new rows and drift."""
