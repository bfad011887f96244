"""Scores a model on the real loop, with the questions in `en.toml` and `zh-CN.toml` or the operator's own."""
