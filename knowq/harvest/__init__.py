"""Turn what an agent has remembered on this machine into proposals. Start at `intake`."""
