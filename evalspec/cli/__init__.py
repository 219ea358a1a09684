"""The command line. It imports nothing heavy until a spec has parsed."""

from evalspec.cli.app import main

__all__ = ["main"]
