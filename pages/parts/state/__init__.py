"""What each browser has opened and chosen."""
