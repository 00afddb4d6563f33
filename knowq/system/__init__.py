"""The operating system: errors, files, databases, the clock, logs and processes."""
