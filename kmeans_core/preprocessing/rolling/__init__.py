"""What the roll-up step is made of: its measures, worked out here and in SQL."""
