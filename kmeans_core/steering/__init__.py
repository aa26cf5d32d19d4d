"""What the analyst chose, the settings that follow from it, undo, and saved work."""
