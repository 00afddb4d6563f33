"""Turn intent into jobs: the CLI, agent and git hooks, and the MCP server."""
