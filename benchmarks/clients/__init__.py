"""Run real agents against a scripted model, and check what reaches it."""
