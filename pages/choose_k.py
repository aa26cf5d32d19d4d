"""This page is being written."""
