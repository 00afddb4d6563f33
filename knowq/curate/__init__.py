"""Curate: from a research plan to scored, fetched sources in `candidates.json`."""
