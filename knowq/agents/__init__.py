"""What an agent is told, and when. Start at `hooks.py`."""
