"""Reading files, typing columns and preparing features."""
