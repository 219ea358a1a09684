"""Runs plans, one module for each statement."""
