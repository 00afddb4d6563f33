"""Notice questions about the team's past and knowledge worth saving, and find their vault."""
