"""A curated project as one HTML page."""
