"""Keep workers running and, for the embedded stack, Redis too."""
