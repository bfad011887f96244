"""The built-in tools that store nothing."""
