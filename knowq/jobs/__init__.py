"""The one shape of every job (plan, parts, finish) and its state in Redis."""
