"""Bytes to text, for specs, pages and tables alike."""

import math

from charset_normalizer import CharsetMatch, from_bytes

_USUAL = ["utf_8", "utf_16", "cp1252", "latin_1"]


def decoded(raw: bytes, encoding: str | None = None) -> CharsetMatch | None:
    """In the encoding given, or else in one that editors save; None if it is valid in none."""
    # Any bytes are valid in Latin-1, but no text in it has a NUL.
    encodings = [encoding] if encoding else _USUAL[: -1 if b"\0" in raw[:8000] else None]
    valid = from_bytes(raw, cp_isolation=encodings, threshold=math.inf)
    # The library's own `best` takes UTF-8 with a few `±`, `−` or `€` for Windows-1252.
    return min(
        valid,
        key=lambda each: (each.encoding == "latin_1", each.encoding == "cp1252"),
        default=None,
    )
