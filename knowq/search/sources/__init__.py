"""Where documents come from, and how to tell cheaply that they have changed."""
