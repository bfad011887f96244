"""The staff directory: importing an HR export, and searching it."""
