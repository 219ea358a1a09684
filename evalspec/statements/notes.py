"""What the reader must be told of a fit to all the rows."""

from evalspec.design.encoding import Levels
from evalspec.errors import listed
from evalspec.expressions import tree
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.traits import Traits
from evalspec.plan.candidates import Candidates
from evalspec.results.common import Note


def notes_on(fits: dict[str, Traits], named: bool) -> list[Note]:
    """Notes on fits by their labels. They name the fits only if `named`."""

    def where(labels: list[str]) -> str:
        return f" in {listed([f'`{label}`' for label in labels], most=4)}" if named else ""

    notes = []
    if labels := [label for label, each in fits.items() if each.aliased]:
        names = dict.fromkeys(f"`{name}`" for label in labels for name in fits[label].aliased)
        message = (
            f"Dropped{where(labels)}, as constant or determined by earlier columns: "
            f"{listed(list(names))}."
        )
        notes.append(Note("aliased", message))
    if labels := [label for label, each in fits.items() if each.is_separated]:
        message = (
            f"Separation{where(labels)}: the predictors give some rows' outcomes exactly, so the "
            "estimates run to infinity and there are no intervals or likelihood criteria. Remove "
            "the term that does it, or shrink with `ridge(…)`."
        )
        notes.append(Note("separation", message))
    if ratios := {
        label: each.overdispersion for label, each in fits.items() if each.overdispersion
    }:
        message = (
            f"The counts are overdispersed{where(list(ratios))}: they vary "
            f"{min(ratios.values()):.1f} times as much as Poisson counts would, so Poisson "
            "intervals are too narrow and AIC favours large models. `negbin` allows for it."
        )
        notes.append(Note("overdispersed", message))
    if labels := [label for label, each in fits.items() if each.is_poisson_limit]:
        message = f"θ has no limit{where(labels)}: the counts vary no more than Poisson's."
        notes.append(Note("theta-unbounded", message))
    if labels := [label for label, each in fits.items() if each.lacks_jacobian]:
        message = (
            f"There is no likelihood{where(labels)}: the response's transformation is flat or "
            "vertical at one of its values, as `sqrt` is at 0. Held-out criteria still compare it."
        )
        notes.append(Note("no-jacobian", message))
    return notes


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


def reading_notes(fitted: LinearFit) -> list[Note]:
    """What the names of the coefficients do not say: a date's unit, a category's reference."""
    encoding = fitted.matrix.encoding
    factors = encoding.design.factors
    dates = [f"`{f.label}`" for f in factors if f.value.kind == "date" and f.form == "number"]
    unit = f"The unit of {listed(dates)} is one day, counted from 1970-01-01."
    shown = {part for name in fitted.names for part in name.split(":")}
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
