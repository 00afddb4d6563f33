"""Set a project up: its vault file, its shared folder, and the example for the demo."""
