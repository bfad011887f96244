"""Collections of documents, each with its own readers."""
