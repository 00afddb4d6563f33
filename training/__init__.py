"""The classifier's training messages, all written and labelled by a model, and its trainer."""
