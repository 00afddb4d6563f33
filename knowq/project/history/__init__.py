"""What git knows of a project's files: when they changed, where they went, and which are left."""
