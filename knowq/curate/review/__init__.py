"""A curated project by its questions: what answers each, and what to try where nothing does."""
