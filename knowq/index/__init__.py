"""The index job: bring the indexes up to date, and embed the passages that are new."""
