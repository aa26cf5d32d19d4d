"""Using a fit again: its file, its SQL, new rows, and the analysis brought back."""
