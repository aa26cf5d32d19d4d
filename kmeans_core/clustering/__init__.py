"""From a table and settings to the one `Clustering`."""
