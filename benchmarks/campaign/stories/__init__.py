"""What the users do. Each story has a project of its own, and knows what it should end with."""
