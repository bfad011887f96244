"""What a person asked to have remembered, and their own time zone."""
