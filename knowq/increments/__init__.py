"""What a project's notes are stored in: the buffer, the increments, and their formats."""
