"""Apply mutations to a vault. There is one delivery for each type of vault."""
