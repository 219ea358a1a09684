"""The levels and groups of new rows that a model never saw."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalspec.arrays import Bools
from evalspec.column import Column
from evalspec.design.encoding import Design
from evalspec.design.levels import Levels
from evalspec.design.terms import Factor
from evalspec.errors import counted, listed
from evalspec.expressions.evaluate import Values, evaluate
from evalspec.results.common import Note

_EXAMPLES = 3


def categories_of(design: Design) -> list[Factor]:
    """Those whose levels are fixed beforehand, apart from the groups of random effects."""
    inner = (factor for each in design.specials for term in each.terms for factor in term.factors)
    return [each for each in (*design.factors, *inner) if each.form == "category"]


def groups_of(design: Design) -> list[Factor]:
    return [factor for special in design.specials for factor in special.groups]


def unseen_notes(design: Design, inputs: Values, n: int) -> Iterator[Note]:
    """`inputs` are those of n new rows."""
    kinds = (
        (
            "unseen-levels",
            categories_of(design),
            "a level",
            "as for an average level, however its own may differ",
        ),
        ("new-groups", groups_of(design), "a group", "as an average over groups"),
    )
    for code, factors, noun, how in kinds:
        rows, causes = _unseen(factors, design.inputs, inputs, n)
        if count := int(rows.sum()):
            have = f"{count:,} of {counted(n, 'row')} {'has' if count == 1 else 'have'}"
            message = f"{have} {noun} that the model never saw: {'; '.join(causes)}."
            yield Note(code, f"{message} Such a row is predicted {how}.")


def _unseen(
    factors: Sequence[Factor], home: Values, inputs: Values, n: int
) -> tuple[Bools, list[str]]:
    rows, causes = np.zeros(n, dtype=bool), []
    for factor in {each.value.key: each for each in factors}.values():
        value = factor.value
        while value.learns and value.parts:  # The column within an `impute`.
            value = value.parts[0]
        if value.kind != factor.value.kind or not value.by_row:
            continue
        seen, column = _present(evaluate(value, home)), evaluate(value, inputs)
        levels, is_known = (
            Levels.learn(seen, np.ones(len(seen.values)), None),
            np.isfinite(column.values),
        )
        is_new = np.zeros(n, dtype=bool)
        is_new[is_known] = levels.codes(column.take(is_known)) == len(levels.shares)
        if is_new.any():
            rows |= is_new
            names = [f"`{column.spell(each)}`" for each in np.unique(column.values[is_new])]
            causes.append(f"{listed(names, most=_EXAMPLES)} in `{factor.label}`")
    return rows, causes


def _present(column: Column) -> Column:
    return column.take(np.isfinite(column.values))
