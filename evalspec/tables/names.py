"""Which column a written name means."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from evalspec.errors import EvalspecError, listed


def loose(name: str) -> str:
    """The name without its case, spaces and punctuation. Accents and vowel marks stay."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    if folded.isalnum():
        return folded
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def match_name(written: str, names: Sequence[str]) -> str | None:
    """The name that is exactly as written, else the only one that is loosely so."""
    matches = _by_key(_Same(tuple(names))).get(loose(written), {})
    if written in matches:
        return written
    composed = unicodedata.normalize("NFC", written)
    same = [name for name in matches if unicodedata.normalize("NFC", name) == composed]
    # `%` and `#` both fold to nothing, which does not make them alike.
    found = same or (list(matches) if loose(written) else [])
    if len(found) > 1:
        choices = listed([f"`{name}`" for name in found])
        raise EvalspecError(
            f"`{written}` is ambiguous: it matches the columns {choices}",
            hint="write the one that you mean exactly, in backticks",
        )
    return found[0] if found else None


@dataclass(frozen=True, eq=False)
class _Same:
    """A cache key by identity: hashing 5,000 names would cost more than the look-up."""

    names: tuple[str, ...]

    def __hash__(self) -> int:
        return id(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.names is self.names


@lru_cache(maxsize=8)
def _by_key(same: _Same) -> dict[str, dict[str, None]]:
    index: dict[str, dict[str, None]] = {}
    for name in same.names:
        index.setdefault(loose(name), {})[name] = None
    return index
