"""The command line. It imports nothing heavy until a spec has parsed."""

from evalspec.cli.entry import main

__all__ = ["main"]
