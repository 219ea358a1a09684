"""What is worth remembering of a fit, once the fit itself is gone."""

from dataclasses import dataclass

import numpy as np

from evalspec.learners.linear.fit import LinearFit
from evalspec.solvers.theta import MOST_THETA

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


def traits_of(fitted: LinearFit) -> Traits:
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


def _overdispersion(fitted: LinearFit) -> float | None:
    freedom = fitted.sample.n - fitted.parameters
    if freedom < 1:
        return None
    means = fitted.means.clip(min=1e-12)
    ratio = float(fitted.sample.weights @ ((fitted.target.y - means) ** 2 / means) / freedom)
    # Three standard errors of the ratio, which small means widen.
    noise = 3 * np.sqrt((2 + 1 / means.mean()) / freedom)
    return ratio if ratio > max(_OVERDISPERSED, 1 + noise) else None
