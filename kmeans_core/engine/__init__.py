"""k-means on arrays."""
