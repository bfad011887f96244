"""The terminal as a front, and what all its commands share."""
