"""The parts of Compare starts."""
