"""Slash commands and buttons: how they are declared and routed, and those that belong to no feature."""
