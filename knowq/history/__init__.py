"""Commit messages as evidence: their index, their search, and the commits behind a line."""
