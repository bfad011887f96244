"""Keeps a collection the same as its source. The kinds of source are in `bot.sources`."""
