"""Tests each term of a fit whole, without the interactions that hold it: `car::Anova`'s type II."""

from collections.abc import Iterator
from math import prod

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.terms import Factor, Term
from evalspec.expressions.evaluate import evaluate
from evalspec.learners.fit import Fit
from evalspec.learners.table import SPECIALS
from evalspec.statements.fit.result import FittedTerm, JointTest, TermForm
from evalspec.statements.fit.wald import Wald, whiten


def linear_predictors(design: Design) -> Iterator[tuple[str, Design]]:
    """Each linear predictor's terms, and what stands before their labels in the coefficients."""
    yield "", design
    for special in design.specials:
        if SPECIALS[special.name].is_predictor:
            yield f"{special.name}: ", design.inside(special)


def terms_of(fitted: Fit, wald: Wald | None) -> tuple[FittedTerm, ...]:
    """Those that have a coefficient, in written order. Without `wald` they have no test."""
    if (coefficients := fitted.coefficients) is None:
        return ()
    known = {
        prefix + term.label: (prefix, term)
        for prefix, design in linear_predictors(fitted.design)
        for term in design.terms
    }
    owned: dict[str, list[int]] = {label: [] for label in known}
    is_estimated = ~np.isnan(coefficients.values)
    for position, label in enumerate(coefficients.terms):
        if label is not None and is_estimated[position]:
            owned.setdefault(label, []).append(position)
    owned = {label: own for label, own in owned.items() if own}
    interactions = [(e, *known[e]) for e in owned if e in known and len(known[e][1].factors) > 1]
    places, found = np.cumsum(is_estimated) - 1, []
    for label, own in owned.items():
        prefix, term = known.get(label, ("", None))
        above = [
            position
            for other, its_prefix, whole in interactions
            if term and its_prefix == prefix and term.key < whole.key
            for position in owned[other]
        ]
        test = _test(wald, label, places[own], places[above]) if wald else JointTest(len(own))
        span = prod(_span(each, fitted) for each in term.factors) if term else np.nan
        columns = tuple(coefficients.names[each] for each in own)
        found.append(FittedTerm(label, test, _form(term), columns, bool(above), span))
    for label, names in fitted.listed_levels.items():
        found.append(FittedTerm(label, JointTest(len(names)), "category", names, False, 1.0))
    order = {label: place for place, label in enumerate(known)}
    return tuple(sorted(found, key=lambda each: order.get(each.name, len(order))))


def _test(wald: Wald, label: str, own: Ints, above: Ints) -> JointTest:
    if (contrasts := wald.inference.contrasts_of(label)) is not None:
        return wald.of(own, contrasts[:, own])
    if not len(above):
        return wald.of(own, np.eye(len(own)))
    # The term as it would be estimated without the interactions. A sandwich's correlations are
    # too noisy to say how, and so serve only where R's figures are asked for.
    covariance = (wald.inference if wald.is_corrected else wald.uncertainty).covariance
    moves = _regression(covariance[np.ix_(above, above)], covariance[np.ix_(above, own)])
    if moves is None:
        return JointTest(len(own))
    return wald.of(np.r_[own, above], np.hstack([np.eye(len(own)), -moves.T]))


def _regression(covariance: Floats, crossed: Floats) -> Floats | None:
    root = whiten(covariance, np.eye(len(covariance)))
    return None if root is None else root.T @ (root @ crossed)


def _form(term: Term | None) -> TermForm:
    if term is None or any(is_curve(each) for each in term.factors):
        return "curve"
    if len(term.factors) > 1:
        return "interaction"
    return "category" if term.factors[0].form == "category" else "number"


def is_curve(factor: Factor) -> bool:
    """Whether its coefficients are those of basis columns, which mean nothing one by one."""
    is_line = factor.raw and factor.width == 1
    return factor.form not in ("number", "category") and not is_line


def _span(factor: Factor, fitted: Fit) -> float:
    """Two standard deviations, which compare with a step between levels (Gelman 2008)."""
    if factor.form == "category":
        return 1.0
    if factor.value.learns:
        encoding = fitted.design.learn(fitted.sample)
        values = encoding.column(factor, len(fitted.sample.rows)).values
    else:
        values = evaluate(factor.value, fitted.design.inputs).values
    low, high = values.min(), values.max()
    return float(high - low if ((values == low) | (values == high)).all() else 2 * values.std())
