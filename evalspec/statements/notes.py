"""What the reader must be told of a fit to all the rows."""

from collections.abc import Iterable, Mapping

from evalspec.design.encoding import Levels
from evalspec.design.matrix import matrix_for
from evalspec.errors import listed
from evalspec.expressions import tree
from evalspec.learners.fit import Fit, Remark
from evalspec.plan.candidates import Candidates
from evalspec.results.common import Note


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


def reading_notes(fitted: Fit) -> list[Note]:
    """What the names of the coefficients do not say: a date's unit, a category's reference."""
    if fitted.coefficients is None:
        return []
    encoding = matrix_for(fitted.design, fitted.sample).encoding
    factors = encoding.design.factors
    dates = [f"`{f.label}`" for f in factors if f.value.kind == "date" and f.form == "number"]
    unit = f"The unit of {listed(dates)} is one day, counted from 1970-01-01."
    shown = {part for name in fitted.coefficients.names for part in name.split(":")}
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
