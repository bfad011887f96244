"""Channels in which every new message is a question."""
