"""A user's project: its root, its settings, the files that knowq drains, and git."""
