"""Bytes to title, date, status and passages, for every format."""
