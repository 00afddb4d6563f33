"""Text as people write it: encodings, Markdown, JSON and TOML, and credentials in it."""
