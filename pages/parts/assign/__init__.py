"""The parts of the Assign page."""
