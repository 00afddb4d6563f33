"""`knowq serve`: the API as pages, for one person's browser."""
