"""Runs plans, one module for each statement."""

from evalspec.engine.session import Session

__all__ = ["Session"]
