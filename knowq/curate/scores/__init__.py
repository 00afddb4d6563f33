"""How a source is scored: its relevance, its other four dimensions, and the batch."""
