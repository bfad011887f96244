"""From Discord's events to stored history and questions."""
