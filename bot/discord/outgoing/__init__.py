"""From a turn's events to messages on Discord."""
