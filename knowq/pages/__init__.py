"""Records as HTML: the look and the templates of the page, the static site and the report."""
