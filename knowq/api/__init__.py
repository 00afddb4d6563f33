"""Every operation, once, for the CLI, the MCP server and users' programs."""
