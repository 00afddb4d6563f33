"""The documents of a `folder:`: which there are, and what each one says."""
