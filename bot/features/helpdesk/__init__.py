"""Help channels, the cases that a person takes over, and the report on what was not answered."""
