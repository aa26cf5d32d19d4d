"""What a fit says of itself, from its matrix and labels: profiles, names, worth and peers."""
