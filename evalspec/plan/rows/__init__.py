"""Finds a statement's table, and the rows of it that are used."""
