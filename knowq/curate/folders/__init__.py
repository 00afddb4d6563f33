"""The `folder:` provider: a folder's documents, their index, and the search."""
