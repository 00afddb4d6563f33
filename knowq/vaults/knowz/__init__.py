"""A Knowz vault, over MCP. Only `session` imports the SDK, which is slow to load."""
