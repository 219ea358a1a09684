"""Binds names and arithmetic to the columns of a table."""
