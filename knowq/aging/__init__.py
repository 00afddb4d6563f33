"""Whether a record still holds: what has superseded it, and what has become of its files."""
