"""Fuzz knowq's own parsers under a time and a memory cap: no crash, hang or quadratic input."""
