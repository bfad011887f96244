"""Searching and reading every channel that the asker can read."""
