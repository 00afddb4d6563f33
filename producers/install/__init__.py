"""Register knowq with agents and with git, and take it out again."""
