"""Answers that editors save, so that a correction reaches the next asker."""
