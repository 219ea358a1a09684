"""Whether one formula's terms can fit whatever another's can, judged from the terms alone."""

from collections.abc import Sequence

from evalspec.design.terms import Factor, Term

_CUBIC = 3  # The degree of a B-spline's pieces.


def spans(whole: Sequence[Term], part: Sequence[Term]) -> bool:
    """`poly(x, 3) + z` spans `x`. A relation that only the values would show is not seen."""
    keys = {term.key for term in whole}
    return all(term.key in keys or any(_holds(each, term) for each in whole) for term in part)


def _holds(whole: Term, part: Term) -> bool:
    return len(whole.factors) == len(part.factors) and all(
        any(_covers(wide, narrow) for wide in whole.factors) for narrow in part.factors
    )


def _covers(wide: Factor, narrow: Factor) -> bool:
    if wide.key == narrow.key:
        return True
    if wide.value.key != narrow.value.key or narrow.form not in ("number", "poly"):
        return False
    degrees = {"number": 1, "poly": wide.width, "ns": 1, "bs": _CUBIC, "category": narrow.width}
    return degrees.get(wide.form, 0) >= narrow.width
