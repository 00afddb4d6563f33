"""Fetch a source once, safely and politely, and keep its main text verbatim."""
