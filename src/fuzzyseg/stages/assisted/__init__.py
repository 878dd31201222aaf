"""A person's help: a seed, or a picked cluster."""
