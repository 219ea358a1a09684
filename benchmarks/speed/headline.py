"""Eight jobs that are held to the fastest standard tool, and six that are held to R."""

from dataclasses import replace
from functools import partial

from arch.bootstrap import StationaryBootstrap

from speed import (
    data,
    features,
    forecasts,
    mixed,
    other_families,
    resampling,
    scoring,
    searching,
    smooths,
)
from speed.families import GAUSSIAN, LOGISTIC
from speed.job import MONTE_CARLO, Job, Peer, RPeer, Spec

_LOGISTIC = replace(LOGISTIC, response="y")


def _loop_and_spread(peers: tuple[Peer, ...]) -> tuple[Peer, ...]:
    """The standard loop both as people write it and spread over the cores, then the expert's."""
    loop, *others = peers
    return replace(loop, plain_loop=True), replace(loop, name=f"{loop.name} with joblib"), *others


_LINEAR = (
    Job(
        "polynomial-cv",
        "200,000 rows",
        partial(data.curve, 200_000),
        Spec("compare y ~ poly(x, 1..10) by aic, bic, cv(folds = fold)"),
        (
            Peer("scikit-learn with statsmodels", scoring.polynomials_by_sklearn),
            RPeer(".lm.fit", "polynomials()"),
            Peer("shared Gram matrices", scoring.polynomials_by_moments, expert=True),
        ),
        floor=5,
        against=("scikit-learn with statsmodels",),
    ),
    Job(
        "logistic-loo",
        "1,500 × 5",
        lambda: data.regression(1500, 5, binary=True).drop(columns="fold"),
        Spec("compare y ~ . by loo"),
        (
            *_loop_and_spread(scoring.model_cv(_LOGISTIC, scoring.each_row)),
            RPeer("glm.fit", "cv_glm(d$y, binomial(), seq_len(n))"),
        ),
        floor=8,
        against=("statsmodels loop",),
    ),
    Job(
        "alpha",
        "10,000 rows",
        partial(data.portfolio, 10_000),
        Spec("bootstrap alpha from X, Y"),
        (
            resampling.by_scipy(resampling.alpha, lambda t: [t["X"], t["Y"]], "BCa", paired=True),
            RPeer(
                "boot",
                "gap <- d$Y - d$X; boot_se(function(i) { g <- gap[i]; cov(g, d$Y[i]) / var(g) })",
                ("boot",),
            ),
            Peer("counts × moments", resampling.alpha_by_moments, expert=True),
        ),
        MONTE_CARLO,
        floor=4,
        against=("scipy.stats.bootstrap",),
    ),
    Job(
        "gaussian-coef",
        "5,000 × 10",
        partial(data.regression, 5000, 10),
        Spec("bootstrap coef from y ~ x1..x10"),
        (
            *_loop_and_spread(resampling.coefficients(GAUSSIAN)),
            RPeer(
                "boot", "boot_se(function(i) .lm.fit(design[i, ], d$y[i])$coefficients)", ("boot",)
            ),
        ),
        MONTE_CARLO,
        floor=8,
        against=("lstsq loop",),
    ),
    Job(
        "logistic-coef",
        "5,000 × 10",
        partial(data.regression, 5000, 10, binary=True),
        Spec("bootstrap coef from y ~ x1..x10"),
        (
            *_loop_and_spread(resampling.coefficients(_LOGISTIC)),
            RPeer(
                "boot",
                """family <- binomial()
                fit <- function(i, ...) glm.fit(design[i, ], d$y[i], family = family, ...)
                start <- coef(fit(TRUE))
                boot_se(function(i) coef(fit(i, start = start)))""",
                ("boot",),
            ),
        ),
        MONTE_CARLO,
        floor=8,
        against=("statsmodels loop",),
    ),
    Job(
        "stationary",
        "10,000 rows",
        partial(data.series, 10_000),
        Spec("bootstrap mean(y) / sd(y) by stationary(20)"),
        (
            resampling.by_arch(StationaryBootstrap, resampling.sharpe),
            RPeer(
                "tsboot",
                """sd(tsboot(d$y, function(y) mean(y) / sd(y), 2000, l = 20, sim = "geom",
                             parallel = "multicore", ncpus = cores)$t)""",
                ("boot",),
            ),
            resampling.by_numpy(resampling.sharpe, resampling.by_stationary_blocks),
        ),
        MONTE_CARLO,
        floor=4,
        against=("arch",),
    ),
    Job(
        "forward",
        "20,000 × 50",
        partial(data.regression, 20_000, 50),
        Spec("compare y ~ forward(., 1..20) by cv(folds = fold)"),
        (searching.leaps("forward", 20), searching.forward_by_sweeps(20)),
        floor=2,
        against=("R leaps",),
    ),
    Job(
        "lasso",
        "20,000 × 100",
        partial(data.regression, 20_000, 100, folds=5),
        Spec("compare y ~ lasso(.) by cv(folds = fold)"),
        (searching.LASSO_CV, searching.glmnet()),
        tolerance=1e-3,  # The inner folds differ.
        floor=2,
        against=("LassoCV", "R cv.glmnet"),
    ),
)

AGAINST_R = (
    "mixed-cv",
    "mixed-cv-logistic",
    "bootstrap-cox",
    "smooth-cv",
    "rolling-arima",
    "wide-enet",
)
_OTHERS = (*mixed.JOBS, *other_families.JOBS, *smooths.JOBS, *forecasts.JOBS, *features.JOBS)
JOBS = (*_LINEAR, *(job for job in _OTHERS if job.name in AGAINST_R))
