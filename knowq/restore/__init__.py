"""Bring back accepted text that git has destroyed, or let it go for good."""
