"""Widgets and state that pages share."""
