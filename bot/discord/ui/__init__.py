"""Text and controls, in the forms that Discord shows."""
