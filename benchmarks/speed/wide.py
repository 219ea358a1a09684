"""Everything that a spec can say, on as many rows as its peer bears in a few seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from arch.bootstrap import CircularBlockBootstrap, MovingBlockBootstrap, StationaryBootstrap
from numpy.typing import ArrayLike

from speed import commands, data, fits, resampling, scoring, searching
from speed.families import FAMILIES, GAUSSIAN
from speed.job import MONTE_CARLO, SAME_SPLITS, Job, Peer, RPeer, Spec, figures
from speed.scoring import linear

SMALL, LARGE = 200, 200_000
CV = "by cv(folds = fold)"


@dataclass(frozen=True)
class Case:
    """A spec on `data.survey`."""

    name: str
    spec: str
    peers: tuple[Peer | RPeer, ...]
    rows: int = LARGE
    columns: int = 5
    noise: float = 0  # Where the peer's splits differ from ours, the tolerance times √rows.
    tolerance: float = SAME_SPLITS
    answer: Callable[[Any], ArrayLike] = figures

    def job(self) -> Job:
        ours = Spec(self.spec, self.answer)
        table = partial(data.survey, self.rows, self.columns)
        tolerance = max(self.tolerance, self.noise / np.sqrt(self.rows))
        return Job(f"{self.name}-large", f"{self.rows:,} rows", table, ours, self.peers, tolerance)


def _alternatives(first: int) -> str:
    return "{" + ", ".join(f"x{j}" for j in range(first, first + 10)) + "}"


def _bootstrap(name: str, spec: str, peers: tuple[Peer | RPeer, ...], rows: int) -> Case:
    return Case(f"boot-{name}", f"bootstrap {spec}", peers, rows, tolerance=MONTE_CARLO)


def _blocks(name: str, tool: Any, scheme: resampling.Scheme) -> Case:
    peers = resampling.by_arch(tool, np.mean), resampling.by_numpy(np.mean, scheme)
    return _bootstrap(name, f"mean from y by {name}(20)", peers, 100_000)


FITS = (
    *(
        Case(
            f"fit-{name}",
            f"fit {family.response} ~ x1..x5 as {family.spelling}",
            fits.by_formula(name, family.response),
            tolerance=1e-3,  # Of coefficients, some of which are near zero.
        )
        for name, family in FAMILIES.items()
        if name in ("multinomial", "negbin", "gamma")  # The others take all sides under 50 ms.
    ),
    Case(
        "fit-groups",
        "fit y ~ x1..x5 with group = clinic",
        linear(fits.jackknife_over_clinics),
        answer=lambda result: result.table["se"],
    ),
    Case(
        "fit-time",
        "fit y ~ x1..x5 with time = day",
        fits.by_formula("gaussian", "y", cov_type="HAC", cov_kwds={"maxlags": 4}),
        2_000_000,
    ),
)

CRITERIA = (
    *(
        Case(
            f"cv-{name}",
            f"compare {family.response} ~ x1..x5 as {family.spelling} {CV}",
            scoring.model_cv(family),
        )
        for name, family in FAMILIES.items()
    ),
    Case(
        "in-sample",
        "compare y ~ {x1, x1..x2, x1..x3, x1..x4, x1..x5} by aic, bic, aicc, cp, adj_r2, train",
        (Peer("statsmodels", scoring.in_sample),),
    ),
    Case(
        "holdout",
        "compare y ~ x1..x5 by holdout(0.2, repeats = 20)",
        scoring.shuffled(20, tested=1),
        noise=3,
    ),
    Case(
        "cv-repeats",
        "compare y ~ x1..x5 by cv(5, repeats = 10)",
        scoring.shuffled(10, tested=5),
        noise=0.5,
    ),
    Case("boot632", "compare y ~ x1..x5 by boot632(200)", linear(scoring.boot632), noise=0.5),
    Case("optimism", "compare y ~ x1..x5 by optimism(200)", linear(scoring.optimism), noise=0.5),
    Case(
        "cv-metrics",
        "compare event ~ x1..x5 by cv(folds = fold, metric = [auc, brier, error])",
        (Peer("statsmodels loop", scoring.class_metrics),),
    ),
    Case(
        "cv-time",
        "compare y ~ x1..x5 by cv(10) with time = day",
        scoring.model_cv(GAUSSIAN, scoring.last_windows, past=True),
    ),
    Case(
        "cv-responses", f"compare {{cost, log(cost)}} ~ x1..x5 {CV}", linear(scoring.two_responses)
    ),
)

PROCEDURES = (
    Case("top", f"compare y ~ top(x1..x20, 5) {CV}", (searching.TOP_FIVE,), columns=20),
    *(
        Case(name, f"compare y ~ {name}(x1..x10) {CV}", searching.greedy(way), 50_000, 10)
        for name, way in (("forward", "forward"), ("backward", "backward"), ("stepwise", "both"))
    ),
    Case(
        "forward-logistic",
        f"compare event ~ forward(x1..x10) {CV}",
        (searching.step("forward", "event", "binomial"),),
        5000,
        10,
    ),
    Case(
        "best-subset",
        f"compare y ~ best_subset(x1..x15, 1..8) {CV}",
        (searching.leaps("exhaustive", 8),),
        columns=15,
    ),
    *(
        Case(name, f"compare y ~ {name}(x1..x10) {CV}", (peer,), 50_000, 10, noise=0.5)
        for name, peer in (
            ("ridge", searching.RIDGE_CV),
            ("lasso", searching.LASSO_CV),
            ("enet", searching.ELASTIC_NET_CV),
        )
    ),
    Case(
        "lasso-poisson",
        f"compare visits ~ lasso(x1..x10) as poisson {CV}",
        (searching.glmnet("poisson", "visits"),),
        2000,
        10,
        noise=0.5,
    ),
    Case(
        "choose",
        f"compare y ~ choose(poly(x1, 1..5), by = cv(5)) {CV}",
        linear(searching.nested_choice),
        noise=1,
    ),
    Case("impute", f"compare y ~ impute(patchy) + x2 + x3 {CV}", (searching.IMPUTER,)),
)

SCHEMES = (
    _bootstrap(
        "mean",
        "mean from y",
        (resampling.by_scipy(np.mean, resampling.only_y), resampling.by_numpy(np.mean)),
        100_000,
    ),
    _bootstrap(
        "studentized",
        "mean from y with ci = studentized",
        (Peer("NumPy loop", resampling.studentized_mean),),
        100_000,
    ),
    _bootstrap(
        "median", "median from y", (resampling.by_scipy(np.median, resampling.only_y),), 50_000
    ),
    _bootstrap(
        "strata",
        "mean(y where arm == 1) - mean(y where arm == 0) by strata(arm)",
        (resampling.by_scipy(resampling.difference, resampling.arms),),
        100_000,
    ),
    _blocks("blocks", MovingBlockBootstrap, resampling.by_blocks),
    _blocks("circular", CircularBlockBootstrap, resampling.by_circular_blocks),
    _blocks("stationary", StationaryBootstrap, resampling.by_stationary_blocks),
    _bootstrap(
        "groups",
        "coef from y ~ x1..x5 with group = clinic",
        resampling.coefficients(GAUSSIAN, resampling.by_clinics),
        30_000,
    ),
    *(
        _bootstrap(name, f"coef from y ~ x1..x5 by {name}", resampling.fixed_design(wild), 30_000)
        for name, wild in (("residuals", False), ("wild", True))
    ),
    _bootstrap("r2", "r2 from y ~ x1..x5", linear(resampling.r_squared), 30_000),
    _bootstrap(
        "poisson",
        "coef from visits ~ x1..x5 as poisson",
        resampling.coefficients(FAMILIES["poisson"]),
        5000,
    ),
)

COMBINATIONS = (
    Case(
        "splines-groups",
        "compare curve ~ ns(x1, 3..6) by cv(10, shuffle = false) with group = clinic",
        scoring.splines(scoring.clinic_folds),
    ),
    Case(
        "500-levels",
        f"compare y ~ x1..x5 + factor(town) {CV}",
        (
            Peer("sparse scikit-learn", scoring.towns_by_sklearn),
            Peer("demeaning", scoring.towns_by_demeaning, expert=True),
        ),
    ),
    Case("weights", f"compare y ~ x1..x5 {CV} with weights = w", linear(scoring.weighted)),
    Case(
        "boot-selection",
        "bootstrap selection from y ~ stepwise(x1..x10) with reps = 200",
        (
            RPeer("step", "terms_selected()"),
            Peer("normal equations", searching.terms_selected, expert=True),
        ),
        10_000,
        10,
        tolerance=MONTE_CARLO,
        answer=lambda result: result.table["estimate"].sum(),
    ),
    Case(
        "1000-candidates",
        f"compare y ~ {' + '.join(map(_alternatives, (1, 11, 21)))} {CV}",
        linear(scoring.thousand_candidates),
        10_000,
        30,
    ),
)

COMMANDS = tuple(
    Job(
        f"{name}-{suffix}",
        f"{rows:,} rows, whole process",
        partial(commands.table_file, rows),
        ours,
        (commands.script("comparisons.py", 1),),
    )
    for name, ours in (("cli", commands.run_on), ("render", partial(commands.render_on, blocks=1)))
    for suffix, rows in (("small", SMALL), ("large", LARGE))
)

CASES = (*FITS, *CRITERIA, *PROCEDURES, *SCHEMES, *COMBINATIONS)
JOBS = (*(case.job() for case in CASES), *COMMANDS)
