"""What `tests/test_new_feature.py` adds to a copy of the source."""
