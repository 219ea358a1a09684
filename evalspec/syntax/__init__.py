"""Text to nodes that remember where they were written."""

from evalspec.syntax.files import decode, read_source
from evalspec.syntax.parser import parse, parse_past_mistakes, parse_value

__all__ = ["decode", "parse", "parse_past_mistakes", "parse_value", "read_source"]
