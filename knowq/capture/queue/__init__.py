"""The queue file's format: read its blocks, and change them without touching the rest."""
