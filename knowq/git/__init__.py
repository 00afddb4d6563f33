"""Every call of git: where the repository stands, and what became of its files."""
