"""Pieces of a query. Users' text enters only as SQLGlot's quoted names and literals."""
