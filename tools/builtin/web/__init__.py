"""The tools that read the web, and the guard that keeps them to public addresses."""
