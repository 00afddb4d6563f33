"""What the prompt hook tells the agent."""
