"""The parts of each page, and the widgets and state that pages share."""
