"""Searching what was said in channels."""
