"""Ordered classes, by cumulative odds (McCullagh 1980): P(y ≤ k) = F(cut k − predictor)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, cast

import numpy as np

from evalspec.arrays import Floats, sums_by
from evalspec.design.encoding import Design
from evalspec.errors import FitError
from evalspec.factored import beside, built, summed
from evalspec.families.binomial import BINOMIAL
from evalspec.families.multinomial import MULTINOMIAL
from evalspec.learners.arguments import Argument
from evalspec.learners.family import AnyTarget, Family
from evalspec.learners.inference import Gradient
from evalspec.learners.parametric.columns import PredictorColumns
from evalspec.learners.parametric.learner import ParametricLearner
from evalspec.learners.parametric.model import AsWritten, LibraryResults, LikelihoodModel, optimum
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.metrics import Deviance
from evalspec.resampling.samples import Sample
from evalspec.results.common import Ratio
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn, Plot, Series
from evalspec.solvers import links
from evalspec.solvers.maximise import Derivatives, Objective, Peak

_END = 1e100  # Stands for the cut beyond an outer class. Unlike infinity, it can be squared.
_MOST_CURVES = 6
_PROFILES = {"low": 0.1, "middle": 0.5, "high": 0.9}  # Quantiles of the linear predictor.


class _Latent(NamedTuple):
    """The distribution of the error of a continuous response that is seen only in classes."""

    link: links.Link
    scipy: str
    above: Callable[[Floats], Floats]  # 1 − F, with all its digits.
    density: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]  # Of the density.


def _logistic_density(z: Floats) -> Floats:
    tail = np.exp(-np.minimum(np.abs(z), 700))
    return tail / (1 + tail) ** 2


def _exp(z: Floats) -> Floats:
    return np.exp(np.minimum(z, 200))


_LATENTS = {
    "logit": _Latent(
        links.LOGIT,
        "logistic",
        lambda z: links.LOGIT.inverse(-z),
        _logistic_density,
        lambda z: -np.tanh(z / 2),
    ),
    "probit": _Latent(
        links.PROBIT,
        "norm",
        lambda z: links.PROBIT.inverse(-z),
        lambda z: np.exp(-z * z / 2) / np.sqrt(2 * np.pi),
        np.negative,
    ),
    "cloglog": _Latent(
        links.CLOGLOG,
        "gumbel_l",
        lambda z: np.exp(-_exp(z)),
        lambda z: _exp(z) * np.exp(-_exp(z)),
        lambda z: 1 - _exp(z),
    ),
}


def _chance_between(latent: _Latent, lower: Floats, upper: Floats) -> Floats:
    below, above = latent.link.inverse, latent.above
    return np.where(lower > 0, above(lower) - above(upper), below(upper) - below(lower))


class OrdinalModel(LikelihoodModel):
    """A class that the sample lacks has no cut point, and gets no chance."""

    lack = "Only the lowest class, or only the highest, occurs"

    def __init__(self, design: Design, target: AnyTarget, sample: Sample) -> None:
        self.target, self._link = target, cast(_Ordinal, target.family).link
        self._seen = np.unique(sample.pick(target.y)).astype(np.intp)
        if len(self._seen) < 2:
            raise FitError(f"all its rows are of the class `{target.classes[self._seen[0]]}`")
        self._codes = np.searchsorted(self._seen, target.y)
        outcomes = [sample.pick(target.y) != each for each in self._seen[[0, -1]]]
        self.columns = columns = PredictorColumns.learn(design, sample, True, outcomes=outcomes)
        self.design = columns.matrix.encoding.design
        names = ["|".join(pair) for pair in pairwise(target.classes[each] for each in self._seen)]
        flags = np.zeros(len(names), bool), np.full(len(names), columns.is_entangled[0])
        cuts = AsWritten(names, [None] * len(names), np.eye(len(names)), *flags)
        self.written = AsWritten.of(columns).joined(cuts)
        # The cut points take up the centring of the columns, as an intercept would.
        self.written.from_point[: columns.rank, -len(names) :] = -columns.to_written[:, :1]
        self.extents = np.r_[columns.extents, np.ones(len(names))]
        self.has_steady_curvature = self._link == "logit"

    @property
    def _latent(self) -> _Latent:
        return _LATENTS[self._link]

    def start(self, sample: Sample) -> Floats:
        totals = sums_by(sample.pick(self._codes), sample.pick(sample.weights)).cumsum()
        cuts = self._latent.link.forward(totals[:-1] / totals[-1])
        return np.r_[np.zeros(self.columns.rank), cuts + np.mean(self.columns.of(sample)[1])]

    def _limits(self, point: Floats) -> Floats:
        return np.concatenate([[-_END], point[self.columns.rank :], [_END]])

    def _by_row(self, point: Floats, eta: Floats, codes: Any) -> tuple[Floats, ...]:
        """Each row's chance, its class's two limits, and the density at each over the chance."""
        limits, latent = self._limits(point), self._latent
        lower, upper = limits.take(codes) - eta, limits.take(codes + 1) - eta
        chance = _chance_between(latent, lower, upper)
        return chance, lower, upper, latent.density(lower) / chance, latent.density(upper) / chance

    def objective(self, sample: Sample) -> Objective:
        (x, offset), rank = self.columns.of(sample), self.columns.rank
        codes, weights = sample.pick(self._codes), sample.pick(sample.weights)
        by_class = partial(sums_by, codes, count=len(self._seen))

        def at_cuts(of_lower: Floats, of_upper: Floats) -> Floats:
            """A cut is the upper limit of one class, and the lower of the next."""
            return by_class(of_lower)[1:] + by_class(of_upper)[:-1]

        def derivatives(point: Floats) -> Derivatives:
            chance, lower, upper, low, up = self._by_row(point, point[:rank] @ x + offset, codes)
            # The information in the lower limit, in the upper, and in both.
            in_low = weights * low * (low + self._latent.log_slope(lower))
            in_up = weights * up * (up - self._latent.log_slope(upper))
            in_both = -weights * low * up
            slopes = (x * (in_low + in_up + 2 * in_both)) @ x.T
            with_low, with_up = (
                built(summed(x.T, codes, len(self._seen), -(each + in_both)))
                for each in (in_low, in_up)
            )
            crossed, between = with_low[1:] + with_up[:-1], np.diag(by_class(in_both)[1:-1], -1)
            cuts = np.diag(at_cuts(in_low, in_up)) + between + between.T
            information = np.empty((len(point), len(point)))
            information[:rank, :rank], information[rank:, rank:] = slopes, cuts
            information[rank:, :rank], information[:rank, rank:] = crossed, crossed.T
            gradient = [x @ (weights * (low - up)), at_cuts(-weights * low, weights * up)]
            return Derivatives(
                float(weights @ np.log(chance)), np.concatenate(gradient), information
            )

        return derivatives

    def scores(self, sample: Sample, point: Floats) -> Floats:
        (x, offset), codes = self.columns.of(sample), sample.pick(self._codes)
        *_, low, up = self._by_row(point, point[: len(x)] @ x + offset, codes)
        cuts = np.arange(len(self._seen) - 1)[:, None]
        of_cuts = up * (codes == cuts) - low * (codes == cuts + 1)
        return beside([(x * (low - up)).T, of_cuts.T]) * sample.pick(sample.weights)[:, None]

    def log_densities(self, sample: Sample, point: Floats) -> Floats:
        (x, offset), codes = self.columns.of(sample), sample.pick(self._codes)
        chance = self._by_row(point, point[: len(x)] @ x + offset, codes)[0]
        return sample.pick(sample.weights) * np.log(chance)

    def predict(self, rows: NewRows, point: Floats) -> Prediction:
        eta, unseen = self.columns.predictor(rows, point[: self.columns.rank])
        chances = self._chances(eta, point)
        return Prediction(chances[:, 1] if self.target.width == 1 else chances, unseen)

    def gradients(self, rows: NewRows, point: Floats) -> list[Gradient]:
        eta = self.columns.predictor(rows, point[: self.columns.rank])[0]
        at_cuts = self._latent.density(point[self.columns.rank :] - eta[:, None])
        # A cut that rises gives to the class below it what it takes from the one above.
        classes = np.eye(len(self.target.classes))[:, int(self.target.width == 1) :]
        gains = classes[self._seen[:-1]] - classes[self._seen[1:]]
        of_cuts = Gradient(at_cuts, np.ones((rows.n, 1)), gains)
        return [self.columns.gradient(rows, -at_cuts @ gains), of_cuts]

    @property
    def from_gradients(self) -> Floats:
        from scipy.linalg import block_diag

        return np.asarray(block_diag(super().from_gradients, np.eye(len(self._seen) - 1)))

    def _chances(self, eta: Floats, point: Floats) -> Floats:
        limits = self._limits(point) - eta[:, None]
        chances = np.outer(0 * eta, np.ones(len(self.target.classes)))  # NaN stays NaN.
        chances[:, self._seen] = _chance_between(self._latent, limits[:, :-1], limits[:, 1:])
        return chances

    def exhibits(self, sample: Sample, peak: Peak) -> Iterator[Exhibit]:
        (x, offset), point, classes = self.columns.of(sample), peak.point, self.target.classes
        eta, weights = point[: len(x)] @ x + offset, sample.pick(sample.weights)
        shares = sums_by(sample.pick(self.target.y).astype(np.intp), weights) / weights.sum()
        typical = np.quantile(eta, [*_PROFILES.values()], weights=weights, method="inverted_cdf")
        rows = [
            {"class": name, "observed": share, **dict(zip(_PROFILES, own, strict=True))}
            for name, share, own in zip(
                classes, shares, self._chances(typical, point).T, strict=False
            )
        ]
        columns = [ListingColumn(key, key, "percent") for key in ("observed", *_PROFILES)]
        footnote = (
            "Low, middle and high are rows at the 10th, 50th and 90th percentile of the linear "
            "predictor. To check that one slope serves every cut, compare it with `multinomial`."
        )
        stub = ListingColumn("class", "Class", "name")
        yield Listing(
            "class_probabilities", "Class probabilities", [stub, *columns], rows, footnote
        )
        if np.ptp(eta) > 0 and len(classes) <= _MOST_CURVES:
            grid = np.linspace(eta.min(), eta.max(), 100)
            written = grid - point[: len(x)] @ self.columns.to_written[:, 0]
            curves = zip(classes, self._chances(grid, point).T, strict=True)
            series = [Series(written, chances, f"`{name}`") for name, chances in curves]
            caption = "The probability of each class, over the range of the linear predictor."
            yield Plot(caption, "linear predictor", "probability", series, is_share=True)

    def as_statsmodels(
        self, estimates: Floats, covariance: Floats, peak: Peak, name: str
    ) -> LibraryResults:
        """Its cut points after the first are the logarithms of their steps."""
        import pandas as pd
        from scipy import stats
        from statsmodels.miscmodels.ordinal_model import OrderedModel, OrderedResults

        columns, rank = self.columns.as_written(), self.columns.rank
        labels = pd.Categorical.from_codes(self._codes, self.target.classes, ordered=True)
        y, latent = pd.Series(labels, columns.index, name=name), getattr(stats, self._latent.scipy)
        model = OrderedModel(y, columns, self.columns.matrix.offset, latent)
        steps, change = np.diff(estimates[rank:]), np.eye(len(estimates))
        change[rank + 1 :] = np.diff(change[rank:], axis=0) / steps[:, None]
        params = np.r_[estimates[: rank + 1], np.log(steps)]
        found = optimum(model, params, change @ covariance @ change.T)
        return LibraryResults(OrderedResults, (model, found))


@dataclass(frozen=True, kw_only=True)
class _Ordinal(Family):
    link: str = "logit"
    has_two_classes: bool = False

    def with_classes(self, count: int) -> Family:
        return replace(self, has_two_classes=count == 2)

    @property
    def label(self) -> str:
        return self.name if self.link == "logit" else f"{self.name}({self.link})"

    @property
    def in_words(self) -> str:
        linked = f"ordinal regression with the {self.link} link"
        return self.description if self.link == "logit" else linked

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (Argument("link", "word", choices=tuple(_LATENTS)),)

    def given(self, link: str = "logit", **_: Any) -> Self:
        return replace(self, link=link)

    @property
    def ratio(self) -> Ratio | None:
        return Ratio("odds ratio", "the odds of a higher class") if self.link == "logit" else None

    def coefficient_scale(self, classes: tuple[str, ...]) -> str:
        scale = (
            "the log odds of a higher class" if self.link == "logit" else f"the {self.link} scale"
        )
        return (
            f"Slopes are changes in {scale}, in the order `{'` < `'.join(classes)}`. "
            "The cut points between classes follow them."
        )

    @property
    def scoring_deviance(self) -> Deviance:
        return (BINOMIAL if self.has_two_classes else MULTINOMIAL).deviance


ORDINAL = _Ordinal(
    name="ordinal",
    description="ordinal logistic regression",
    response="classes",
    learner=partial(ParametricLearner, OrdinalModel),
    likelihood="probability",
    is_ordered=True,
    follows_engine=False,
)
