"""Read HTML: parse it, lay it out as lines of text, and choose those of the article."""
