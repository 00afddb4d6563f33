"""A vault that is a folder of Markdown files in the project, shared through git."""
