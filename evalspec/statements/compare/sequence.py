"""Candidates that differ by one number, such as a degree, and so have an order of their own."""

import re
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats
from evalspec.presentation.prose import name
from evalspec.statements.compare.result import CompareResult

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![\w.])")
_ARGUMENT = re.compile(r"(\w+) = \Z")
_BASIS = re.compile(r"\b(poly|ns|bs)\((?:[^(),]|\([^()]*\))*, \Z")
_OF_BASES = {"poly": "degree", "ns": "degrees of freedom", "bs": "degrees of freedom"}


class Steps(NamedTuple):
    words: str  # What the number is, for an axis.
    values: Floats


def steps_of(result: CompareResult) -> Steps | None:
    """The number may stand in several places of a label, if it is the same in all."""
    split = [_NUMBER.split(each.label) for each in result.candidates]
    if len({tuple(each[::2]) for each in split}) > 1:
        return None
    numbers = np.array([list(map(float, each[1::2])) for each in split])
    varying = np.flatnonzero((numbers != numbers[0]).any(axis=0))
    if not len(varying) or (numbers[:, varying] != numbers[:, varying[:1]]).any():
        return None
    pieces = [
        "n" if index % 2 and index // 2 in varying else each for index, each in enumerate(split[0])
    ]
    before = "".join(pieces[: 2 * varying[0] + 1])
    if found := _ARGUMENT.search(before):
        words = name(found[1])
    elif found := _BASIS.search(before):
        words = _OF_BASES[found[1]]
    else:
        words = f"{name('n')} in {name(''.join(pieces), 48)}"
    return Steps(words, numbers[:, varying[0]])
