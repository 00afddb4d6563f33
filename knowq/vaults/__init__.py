"""Where captured knowledge ends up: a local SQLite vault or a Knowz server."""
