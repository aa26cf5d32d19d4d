"""What each column is, which transforms and k suit a table, and how far to trust a fit."""
