"""From a table and settings to clusters, and what they mean."""
