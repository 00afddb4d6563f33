"""`knowq doctor`: find what would keep a job from running, and say how to mend it."""
