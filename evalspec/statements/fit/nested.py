"""Whether one model is another with something added, and the test of that addition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.indicators import factored_matrix_for
from evalspec.design.terms import Special
from evalspec.factored import Factored, beside
from evalspec.factored.triangles import compact
from evalspec.learners.fit import Fit
from evalspec.learners.mixed.nesting import adds_variances, ratio_p
from evalspec.learners.table import SPECIALS
from evalspec.results.common import finite
from evalspec.statements.fit.result import JointTest, NestedTest
from evalspec.statements.fit.terms import linear_predictors
from evalspec.statements.fit.wald import Wald

_SPANNED = 1e-7  # Of a column whose mean square is 1, the rest is rounding error.


class Rival(NamedTuple):
    label: str
    fitted: Fit | None  # None where it has no plain coefficients to restrict.
    wald: Wald | None


def nested_test(model: Rival, earlier: Sequence[Rival]) -> NestedTest | None:
    """Of what it adds to the one before; else of what it drops from that one, or from the first."""
    if not earlier:
        return None
    pairs = [(earlier[-1], model), (model, earlier[-1])]
    for smaller, larger in pairs + [(model, earlier[0])] * (len(earlier) > 1):
        if smaller.fitted and larger.wald and (test := _addition(smaller.fitted, larger.wald)):
            other = larger if smaller is model else smaller
            return replace(test, against=other.label, is_smaller=smaller is model)
    return None


def _addition(smaller: Fit, wald: Wald) -> NestedTest | None:
    """None unless `wald`'s fit can do all that `smaller` can, and more."""
    larger = wald.fitted
    families = smaller.target.family, larger.target.family
    overdisperses = families[1].overdisperses == families[0].label
    if not np.array_equal(smaller.target.y, larger.target.y) or smaller.separated:
        return None
    if families[0] != families[1] and not overdisperses:
        return None
    if any(map(_holds_terms_apart, (smaller, larger))):
        return None
    whole, part = (_specials(each.design) for each in (larger, smaller))
    adds_variance = adds_variances(whole, part)
    if adds_variance is None or (found := _restrictions(smaller, larger)) is None:
        return None
    used, contrasts = found
    if overdisperses or adds_variances(part, whole) is None:  # No coefficient holds a variance.
        return _likelihood_ratio(smaller, larger, overdisperses or adds_variance)
    if not len(contrasts):
        return None
    if wald.as_in_r and wald.uncertainty.is_classical and larger.likelihood:
        if np.isnan(larger.likelihood.deviance) or not larger.likelihood.has_dispersion:
            return _likelihood_ratio(smaller, larger, on_boundary=False)
        return _deviance_f(smaller, larger, len(contrasts), wald.inference.df)
    return NestedTest("Wald", wald.of(used, contrasts))


def _holds_terms_apart(fitted: Fit) -> bool:
    """Whether some of its design's columns have no place among its coefficients."""
    design = fitted.design
    lines = {each.terms[0].key for each in design.specials if each.label in fitted.unlisted}
    return bool(fitted.listed_levels) or any(term.key in lines for term in design.terms)


def _specials(design: Design) -> list[Special]:
    """Those that are no linear predictor, and so must be the same or be random effects."""
    return [each for each in design.specials if not SPECIALS[each.name].is_predictor]


def _restrictions(smaller: Fit, larger: Fit) -> tuple[Ints, Floats] | None:
    """The sums of the larger's estimates that the smaller holds at zero; None if not nested."""
    from scipy.linalg import block_diag

    coefficients, parts = larger.coefficients, dict(linear_predictors(smaller.design))
    wholes = dict(linear_predictors(larger.design))
    if coefficients is None or any(parts[e].terms for e in parts.keys() - wholes.keys()):
        return None
    is_estimated = ~np.isnan(coefficients.values)
    places, used, contrasts = np.cumsum(is_estimated) - 1, [], []
    for prefix, whole in wholes.items():
        part = parts.get(prefix, Design((), True, (), whole.inputs))
        if {each.key for each in whole.offsets} != {each.key for each in part.offsets}:
            return None
        sets = _positions(larger, whole, prefix)
        kept = is_estimated[sets[0]]
        found = _complement(part, _estimated(smaller, part, prefix), whole, kept, larger)
        if found is None:
            return None
        used += [places[each[kept]] for each in sets]
        contrasts += [found] * len(sets)
    return np.concatenate(used), block_diag(*contrasts)


def _positions(fitted: Fit, design: Design, prefix: str) -> Ints:
    """Sets × columns: where the design's columns are among the coefficients, an intercept's aside.

    Each class of a multinomial model has a set, and so has each series.
    """
    assert fitted.coefficients is not None
    labels = {prefix + term.label for term in design.terms}
    own = np.flatnonzero([each in labels for each in fitted.coefficients.terms])
    width = len(design.learn(fitted.sample).term_of_column) - design.intercept
    return own.reshape(-1, width) if width else own.reshape(1, 0)


def _estimated(fitted: Fit, design: Design, prefix: str) -> Bools:
    assert fitted.coefficients is not None
    return ~np.isnan(fitted.coefficients.values[_positions(fitted, design, prefix)[0]])


def _complement(
    part: Design, in_part: Bools, whole: Design, in_whole: Bools, larger: Fit
) -> Floats | None:
    """Judged from the columns themselves, so that `x` is seen to lie within `ns(x, 3)`."""
    small, large = (factored_matrix_for(each, larger.sample) for each in (part, whole))
    own = np.r_[np.ones(int(part.intercept), bool), in_part]
    kept = np.r_[np.ones(int(whole.intercept), bool), in_whole]
    wanted, columns, n = small.training, large.training, len(large.training)
    if isinstance(wanted, Factored) or isinstance(columns, Factored):
        wanted, columns = np.hsplit(compact(beside([wanted, columns]), np.ones(n)), [len(own)])
    wanted, columns = wanted[:, own], columns[:, kept]
    slopes = np.zeros((wanted.shape[1], len(kept)))
    if wanted.size:
        slopes[:, kept] = np.linalg.lstsq(columns, wanted)[0].T
        if np.sqrt(((wanted - columns @ slopes[:, kept].T) ** 2).sum(axis=0) / n).max() > _SPANNED:
            return None
    if whole.intercept:
        if len(wanted.T) and np.linalg.matrix_rank(slopes[:, 1:], _SPANNED) == len(slopes):
            return None  # It adds the intercept, which not every family has a coefficient for.
        kept[0] = False
    # In the standardised columns, where sizes compare, and only then in those as written.
    _, sizes, directions = np.linalg.svd(slopes[:, kept])
    free = directions[(sizes > _SPANNED).sum() :]
    to_written = large.unscale(np.eye(len(kept))[kept])[:, kept]
    contrasts = np.linalg.solve(to_written, np.where(np.abs(free) < _SPANNED, 0, free).T).T
    return np.asarray(contrasts)


def _likelihood_ratio(smaller: Fit, larger: Fit, on_boundary: bool) -> NestedTest | None:
    whole, part = larger.likelihood, smaller.likelihood
    if not (whole and part) or (df := whole.parameters - part.parameters) <= 0:
        return None
    statistic = max(0.0, 2 * (whole.log_likelihood - part.log_likelihood))
    test = JointTest(df, finite(statistic), finite(ratio_p(statistic, df, on_boundary)))
    return NestedTest("boundary likelihood ratio" if on_boundary else "likelihood ratio", test)


def _deviance_f(smaller: Fit, larger: Fit, df: int, residual: float) -> NestedTest:
    """As R's `anova` of these two models alone."""
    from scipy.special import fdtrc

    whole, part = larger.likelihood, smaller.likelihood
    assert whole is not None and part is not None
    dispersion = larger.statistics().get("dispersion") or whole.deviance / residual
    statistic = max(0.0, (part.deviance - whole.deviance) / df / dispersion)
    p = finite(fdtrc(df, residual, statistic))
    return NestedTest("F", JointTest(df, finite(statistic), p, residual))
