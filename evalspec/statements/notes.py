"""What the reader must be told of a fit to all the rows."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np

from evalspec.design.levels import Levels
from evalspec.errors import listed
from evalspec.expressions import tree
from evalspec.learners.fit import Fit, Remark
from evalspec.plan.candidates import Candidates
from evalspec.resampling.dependence import is_random_walk, strongest_correlation
from evalspec.results.common import Note, Uncertainty

_RANDOM_WALK = Note(
    "random-walk",
    "The residuals wander like a random walk, and two unrelated series that wander look related "
    "whatever the standard errors. Model the changes, as in `diff(y) ~ diff(x)`.",
)


def notes_on(remarks: Mapping[str, Iterable[Remark]], named: bool) -> list[Note]:
    """One note for each kind of remark on fits, which it names by their labels if `named`."""
    by_code: dict[str, dict[str, Remark]] = {}
    for label, own in remarks.items():
        for remark in own:
            by_code.setdefault(remark.code, {})[label] = remark
    return [_merged(each, named) for each in by_code.values()]


def _merged(remarks: dict[str, Remark], named: bool) -> Note:
    first = next(iter(remarks.values()))
    names = dict.fromkeys(f"`{name}`" for each in remarks.values() for name in each.names)
    message = first.template.format(
        where=f" in {listed([f'`{label}`' for label in remarks], most=4)}" if named else "",
        names=listed(list(names)),
        figure=min(each.figure for each in remarks.values()),
    )
    return Note(first.code, message)


def date_notes(candidates: Candidates) -> list[Note]:
    """A date among the predictors is the commonest sign of a time series that is not declared."""
    sources = tree.nodes_in(candidates.predictors)
    dates = [each.name for each in sources if isinstance(each, tree.Source) and each.kind == "date"]
    if not dates or candidates.setting.structure.time or candidates.setting.structure.group:
        return []
    message = (
        f"`{dates[0]}` is a date, but the rows are treated as independent and unordered. For a "
        "time series that flatters a model: declare its column `with time = …`."
    )
    return [Note("time-undeclared", message)]


def order_notes(fitted: Fit) -> list[Note]:
    """What the residuals show of dependence that is not declared, or that no error allows for."""
    rows = fitted.sample.rows
    if rows.declared_groups is not None or (residuals := fitted.residuals()) is None:
        return []
    if fitted.is_perfect or fitted.separated or len(residuals.values) != len(rows):
        return []
    if rows.times is not None:
        series = np.bincount(rows.times, residuals.values) / np.bincount(rows.times)
        return [_RANDOM_WALK] if is_random_walk(series) else []
    classes = rows.classes
    if classes is not None and np.count_nonzero(np.diff(classes)) <= classes.max():
        return []  # The table was sorted by its response.
    # The copies of a row under `frequency` are neighbours, and alike.
    series = residuals.values[np.diff(rows.numbers, prepend=-1) != 0]
    if not (correlation := strongest_correlation([series], [np.arange(len(series))])):
        return []
    has_groups = any(each.groups for each in fitted.design.specials)
    if has_groups and fitted.inference and fitted.inference.widened_errors:
        return []  # The sandwich over its groups allows for that.
    message = (
        f"Neighbouring rows have like residuals (a correlation of {correlation:.2f}), yet the rows "
        "are treated as independent. Unless the table was merely sorted, the standard errors are "
        "too small: declare `with time = column` or `with group = column`."
    )
    return [Note("serial-correlation", message)] + [_RANDOM_WALK] * is_random_walk(series)


def lost_error_notes(fitted: Fit, uncertainty: Uncertainty) -> list[Note]:
    """An infinite estimate has a note of its own."""
    assert fitted.inference is not None and fitted.coefficients is not None
    names = compress(fitted.coefficients.names, ~np.isnan(fitted.coefficients.values))
    is_lost = np.isnan(np.diag(uncertainty.covariance))
    is_lost &= ~np.isnan(np.diag(fitted.inference.covariance))
    lost = [f"`{name}`" for name in (*compress(names, is_lost), *fitted.lost_levels(uncertainty))]
    message = f"No standard error for {listed(lost)}: the estimate rests on a single group."
    has_groups = fitted.sample.rows.declared_groups is not None
    return [Note("jackknife-failed", message)] if lost and has_groups else []


def reading_notes(fitted: Fit) -> list[Note]:
    """What the names of the coefficients do not say: a date's unit, a category's reference."""
    if fitted.coefficients is None:
        return []
    encoding = fitted.design.learn(fitted.sample)
    factors = encoding.design.factors
    dates = [f"`{f.label}`" for f in factors if f.value.kind == "date" and f.form == "number"]
    unit = f"The unit of {listed(dates)} is one day, counted from 1970-01-01."
    shown = {part for name in fitted.listed(None, None).names for part in name.split(":")}
    shown |= {part.lstrip() for part in shown}  # After the name of a class.
    references = [
        f"`{first}` for `{factor.label}`"
        for factor, coder in zip(factors, encoding.coders, strict=True)
        if isinstance(coder, Levels) and factor.value.kind != "boolean"
        for first, *others in [list(map(coder.seen.spell, coder.seen.values))]
        if f"{factor.label}[{first}]" not in shown
        and any(f"{factor.label}[{other}]" in shown for other in others)
    ]
    against = f"The reference level is {listed(references)}."
    return [Note("date-unit", unit)] * bool(dates) + [Note("reference", against)] * bool(references)
