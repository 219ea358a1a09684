"""Arithmetic on arrays, and nothing else."""
