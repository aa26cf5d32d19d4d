"""What the clusters mean."""
