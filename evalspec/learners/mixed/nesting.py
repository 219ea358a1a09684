"""Whether one model is another with more random effects, and the test of that addition."""

from collections.abc import Sequence

from evalspec.design.terms import Special, Term
from evalspec.solvers.links import special_functions


def adds_variances(whole: Sequence[Special], part: Sequence[Special]) -> bool | None:
    """False where `whole` adds only correlations; None where it does not hold all of `part`."""
    if {e.label for e in whole if not e.groups} != {e.label for e in part if not e.groups}:
        return None
    larger, smaller = _correlated_sets(whole), _correlated_sets(part)
    if not all(any(each <= other for other in larger) for each in smaller):
        return None
    return set().union(*larger) != set().union(*smaller)


def _correlated_sets(specials: Sequence[Special]) -> list[set[object]]:
    found: list[set[object]] = []
    for special in (each for each in specials if each.groups):
        terms = (Term(()),) * special.intercept + special.terms
        effects: set[object] = {(Term(special.groups).key, term.key) for term in terms}
        found += [effects] if special.arguments["correlated"] else [{each} for each in effects]
    return found


def ratio_p(statistic: float, df: float, on_boundary: bool) -> float:
    """Of a likelihood ratio for `df` more parameters.

    A variance of zero is on the edge of its range, so the reference for one is an equal mixture of
    χ² on df - 1 and on df (Stram and Lee 1994). For several variances, that errs on the safe side.
    """
    if statistic < 1e-8:
        return 1.0
    tail = special_functions().chdtrc
    fewer = df - on_boundary
    return float((tail(fewer, statistic) if fewer else 0) + tail(df, statistic)) / 2
