"""The status, and the alerts that tell when something begins to fail or works again."""
