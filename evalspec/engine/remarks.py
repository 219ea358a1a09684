"""What the reader must be told of a fit to all the rows."""

from dataclasses import dataclass

import numpy as np

from evalspec.design.encoding import Levels
from evalspec.errors import listed
from evalspec.expressions import tree
from evalspec.learners.fitted import Fitted
from evalspec.models.theta import MOST_THETA
from evalspec.plan.field import Field
from evalspec.results.common import Note

_OVERDISPERSED = 1.2


@dataclass(frozen=True)
class Traits:
    """A fit in brief: small enough to keep for thousands of candidates."""

    selected: tuple[str, ...] | None
    penalty: float | None
    is_perfect: bool
    is_separated: bool
    aliased: tuple[str, ...]
    overdispersion: float | None  # Pearson's ratio, where a Poisson model's is too high.
    is_poisson_limit: bool
    lacks_jacobian: bool


def traits_of(fitted: Fitted) -> Traits:
    family, encoding = fitted.target.family, fitted.matrix.encoding
    aliased = []
    if len(fitted.kept) < len(fitted.columns):
        aliased = [encoding.names[each] for each in np.setdiff1d(fitted.columns, fitted.kept)]
    if fitted.selected is None:
        aliased += encoding.empty_terms
    return Traits(
        fitted.selected,
        fitted.penalty,
        fitted.is_perfect,
        fitted.separated,
        tuple(aliased),
        _overdispersion(fitted) if family.name == "poisson" else None,
        fitted.theta == MOST_THETA,
        bool(fitted.target.transform) and fitted.likelihood.log_likelihood in (np.inf, -np.inf),
    )


def _overdispersion(fitted: Fitted) -> float | None:
    freedom = fitted.sample.n - fitted.parameters
    if freedom < 1:
        return None
    means = fitted.means.clip(min=1e-12)
    ratio = float(fitted.sample.weights @ ((fitted.target.y - means) ** 2 / means) / freedom)
    # Three standard errors of the ratio, which small means widen.
    noise = 3 * np.sqrt((2 + 1 / means.mean()) / freedom)
    return ratio if ratio > max(_OVERDISPERSED, 1 + noise) else None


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


def date_notes(field: Field) -> list[Note]:
    """A date among the predictors is the commonest sign of a time series that is not declared."""
    sources = tree.nodes_in(field.predictors)
    dates = [each.name for each in sources if isinstance(each, tree.Source) and each.kind == "date"]
    if not dates or field.setting.structure.time or field.setting.structure.group:
        return []
    message = (
        f"`{dates[0]}` is a date, but the rows are treated as independent and unordered. For a "
        "time series that flatters a model: declare its column `with time = …`."
    )
    return [Note("time-undeclared", message)]


def reading_notes(fitted: Fitted) -> list[Note]:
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
