"""A candidate as something that learns from a sample, and from nothing else."""
