"""Binds names, expands candidates and makes every refusal that can come before computing."""
