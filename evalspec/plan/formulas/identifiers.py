"""Columns that name rows rather than describe them, which `.` leaves out."""

import re

import numpy as np

from evalspec.arrays import Floats, Ints

_MANY_LEVELS = 1000  # Too many to take in unasked, however many rows there are.
_FEW_LEVELS = 30  # Few enough to be a category, however few rows there are.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_THINGS = (
    "row|obs|case|record|serial|subject|subj|participant|respondent|resp|patient|person|user|"
    "customer|cust|client|employee|student|member|account|order|invoice|ticket|household|hh"
)
# Against the words of a name. `paid`, `price index` and `number of visits` are not identifiers.
_NAME = re.compile(
    r"(.* )?(id|uid|uuid|pid|identifier|key|seqn)|id .*|"
    rf"({_THINGS}) ?(id|no|nr|num|number|code)?|no|nr|"
    r"(study|sample|passenger|school|firm|site|item|product|transaction|response)id"
)


def among_text(levels_of_rows: Ints) -> str | None:
    """Why a column of text is an identifier, if it is one."""
    levels, rows = np.count_nonzero(np.bincount(levels_of_rows)), len(levels_of_rows)
    if levels == rows:
        return "all different"
    if levels > _MANY_LEVELS or levels > max(_FEW_LEVELS, rows / 2):
        return f"{levels:,} levels, like an identifier"
    return None


def among_numbers(name: str, values: Floats) -> str | None:
    """Why a column of numbers is an identifier, if it is one."""
    first, n = values[0], len(values)
    if first in (0, 1) and values[-1] == first + n - 1 and (values == first + np.arange(n)).all():
        return "row numbers"
    if not _NAME.fullmatch(" ".join(_WORD.findall(name)).lower()):
        return None
    present = values[~np.isnan(values)]
    is_identifier = not (present % 1).any() and len(np.unique(present)) == len(present)
    return "an identifier" if is_identifier else None
