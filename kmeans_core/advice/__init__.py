"""The first guess, with a reason for each choice."""
