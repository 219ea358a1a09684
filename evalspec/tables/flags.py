"""The marks that agencies put after a figure: `20 p` is provisional, and `: c` confidential."""

import re
from collections.abc import Sequence
from functools import cache

from evalspec.tables.numbers import parse_number

_FLAGGED = re.compile(
    r"(?:(?P<figure>[-+−]?\d(?:[\d.,' ]*\d)?%?) ?|(?P<gap>[:.…-]+) )"
    r"(?P<flag>[A-Za-z]{1,3}|[*†‡#]{1,3}|\(\w{1,3}\)|\[[\w ]{1,8}\])"
)
# Eurostat's letters and the usual footnote signs, which unlike `mg` or `k` are hardly units.
_SURE_FLAG = re.compile(r".* [bcdefinprsuz]{1,3}|.*[*†‡)\]]")
_GAP = re.compile(r"[:.…-]*")


def likely_flag(cell: str) -> tuple[str, str] | None:
    """The figure and the flag of a cell that seems to have them."""
    found = _FLAGGED.fullmatch(cell)
    if found and (found["gap"] or parse_number(found["figure"])):
        return found["gap"] or found["figure"], found["flag"]
    return None


def is_flagged(cell: str) -> bool:
    return bool(likely_flag(cell) and _SURE_FLAG.fullmatch(cell))


def without_flag(cell: str, flags: Sequence[str]) -> tuple[str, str]:
    """The cell's figure, and those of `flags` that follow it. Words are left whole."""
    found = _suffix(tuple(flags)).search(cell) if any(flags) else None
    figure = cell[: found.start()].rstrip() if found else cell
    if found and figure and (_GAP.fullmatch(figure) or parse_number(figure)):
        return figure, found[0].strip()
    return cell, ""


@cache
def _suffix(flags: tuple[str, ...]) -> re.Pattern[str]:
    either = "|".join(map(re.escape, filter(None, flags)))
    return re.compile(rf"(?: ?(?:{either})){{1,4}}\Z")
