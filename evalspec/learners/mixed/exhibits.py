"""The tables and figures of a mixed model: its variances, their correlations, and the groups."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import listed
from evalspec.learners.counts import count_exhibits
from evalspec.learners.mixed import components
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn, Plot, Series
from evalspec.solvers.links import special_functions

_MOST_NAMED = 30  # Groups. More are shown by rank.
_MOST_SHOWN = 200
_MOST_PLOTS = 4
_GROUP = ListingColumn("group", "Group", "name")
_TERM = ListingColumn("term", "effect", "name")


def exhibits_of(fit: MixedPredictor, level: float) -> Iterator[Exhibit]:
    yield _variances(fit)
    if rows := list(_correlations(fit)):
        columns = [ListingColumn("other", "with", "name"), ListingColumn("correlation", "r")]
        caption = "Correlations of the random effects"
        yield Listing("random_correlations", caption, [_GROUP, _TERM, *columns], rows)
    yield from (plot for plot, _ in zip(_plots(fit, level), range(_MOST_PLOTS), strict=False))
    if fit.target.family.response == "count" and not fit.target.transform:
        problem = fit.problem
        yield from count_exhibits(problem.y, problem.weights, fit.predict_at(problem.rows))


def _variances(fit: MixedPredictor) -> Listing:
    groupings, family = fit.problem.groupings, fit.target.family
    rows: list[dict[str, Any]] = [
        {
            "group": grouping.label,
            "term": name,
            "groups": len(grouping.keys),
            "sd": float(np.linalg.norm(root[column])),
            "p": components.variance_p(fit, term, column),
        }
        for term, (grouping, root) in enumerate(zip(groupings, fit.roots, strict=True))
        for column, name in enumerate(grouping.inner.names)
    ]
    counts = ListingColumn("groups", "groups", "count")
    columns = [_GROUP, _TERM, counts, ListingColumn("sd", "sd"), ListingColumn("p", "p", "p")]
    method = "REML" if fit.restricted else "maximum likelihood"
    if not family.is_least_squares:
        method = f"Laplace's approximation, on the {family.link.name} scale"
    footnote = (
        f"By {method}. p: the likelihood ratio against the model without the effect, allowing for "
        "a variance's boundary at zero."
    )
    labels = listed(list(dict.fromkeys(f"`{each.label}`" for each in groupings)))
    finding = (
        f"Differences between the groups of {labels} make up {components.shares(fit)['icc']:.0%} "
        "of the variance that the fixed terms leave (the intraclass correlation)."
    )
    return Listing("random", "Random effects", columns, rows, footnote, finding)


def _correlations(fit: MixedPredictor) -> Iterator[dict[str, Any]]:
    for grouping, root in zip(fit.problem.groupings, fit.roots, strict=True):
        names, sizes = grouping.inner.names, np.linalg.norm(root, axis=1)
        for a, b in combinations(range(len(names) * grouping.is_correlated), 2):
            product = sizes[a] * sizes[b]
            value = float(np.clip(root[a] @ root[b] / product, -1, 1)) if product else None
            pair = {"term": names[a], "other": names[b]}
            yield {"group": grouping.label, **pair, "correlation": value}


def effect_errors(fit: MixedPredictor) -> list[Floats]:
    """For each term, the conditional standard deviations of its effects, as groups × columns."""
    pairs = zip(fit.problem.blocks, fit.solution.effect_covariances(), strict=True)
    return [np.sqrt(np.vecdot(b.to_columns @ own, b.to_columns).clip(min=0)) for b, own in pairs]


def _plots(fit: MixedPredictor, level: float) -> Iterator[Plot]:
    z = special_functions().ndtri((1 + level) / 2)
    terms = zip(fit.problem.groupings, fit.effects, effect_errors(fit), strict=True)
    for grouping, effects, errors in terms:
        count = len(grouping.keys)
        ranks = np.unique(np.linspace(0, count - 1, _MOST_SHOWN).round().astype(np.intp))
        for name, values, sds in zip(grouping.inner.names, effects.T, errors.T, strict=True):
            if not values.any():
                continue
            shown = np.argsort(-values[:count], kind="stable")[ranks]
            y, margin, is_named = values[shown], z * sds[shown], count <= _MOST_NAMED
            what = "intercept" if name == "Intercept" else f"coefficient of `{name}`"
            some = f" ({len(ranks)} of {count:,} are shown)" if len(ranks) < count else ""
            yield Plot(
                f"How far the {what} of each `{grouping.label}` is from the average, with "
                f"{100 * level:g}% intervals{some}.",
                "" if is_named else f"`{grouping.label}`, by rank",
                f"difference in the {what}",
                [Series(ranks + 1.0 - is_named, y, "", "points", y - margin, y + margin)],
                reference=0,
                categories=[grouping.level_names[each] for each in shown] if is_named else (),
            )
