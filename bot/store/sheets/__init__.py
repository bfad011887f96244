"""A spreadsheet's tables as a small database of their own, which only a child process ever opens."""
