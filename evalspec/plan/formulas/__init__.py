"""Binds a formula's response and terms."""
