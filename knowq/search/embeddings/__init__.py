"""The embedding model, and closeness in meaning. Everything else works without them."""
