"""The groupings of a statement's random effects, on its rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Ints, numbered
from evalspec.design.terms import Term
from evalspec.plan.candidates import Entry
from evalspec.plan.rows.frame import ModelFrame, in_order_of_appearance


class RandomGroups(NamedTuple):
    label: str
    of_row: Ints  # Numbered from 0 without gaps.


def random_groups(entries: Iterable[Entry], frame: ModelFrame) -> list[RandomGroups]:
    terms = (Term(each.groups) for entry in entries for each in entry.recipe.side.specials)
    found = []
    for term in {term.key: term for term in terms if term.factors}.values():
        labels = np.zeros(len(frame.rows), dtype=np.intp)
        for factor in term.factors:
            own = numbered(frame.column(factor.value).values)[1]
            labels = in_order_of_appearance(labels * (own.max() + 1.0) + own)
        found.append(RandomGroups(term.label, labels))
    return found
