"""Find what a project knows, by its words and its meaning. Files are the truth; this is a cache."""
