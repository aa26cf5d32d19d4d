"""A model as one SELECT. Users' text enters only as SQLGlot's quoted names and literals."""
