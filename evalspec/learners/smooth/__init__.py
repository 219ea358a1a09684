"""Additive models: smooth curves beside ordinary terms."""
