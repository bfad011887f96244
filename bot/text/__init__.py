"""Reading what people write: shared by all that searches or schedules."""
