"""`knowq mcp`: the CLI's operations as tools for an agent."""
