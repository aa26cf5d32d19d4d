"""What the roll-up step is made of: its measures, their one query, and the two ways to run it."""
