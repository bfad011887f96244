"""Calls that wait for a second person."""
