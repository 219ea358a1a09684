"""Checks each criterion against the candidates and their rows."""
