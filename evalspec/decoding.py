"""Bytes to text, for specs, pages and tables alike."""

import math

from charset_normalizer import CharsetMatch, from_bytes


def decoded(raw: bytes, encoding: str | None = None) -> CharsetMatch | None:
    """In the encoding given, or else in one that editors save; None if it is valid in none."""
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    valid = from_bytes(raw, cp_isolation=encodings, threshold=math.inf)
    # The library's own `best` takes UTF-8 with a few `±`, `−` or `€` for Windows-1252.
    return min(valid, key=lambda match: match.encoding == "cp1252", default=None)
