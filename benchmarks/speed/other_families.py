"""Cox, ordinal, quantile and zero-inflated models: one fit, and a bootstrap."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.discrete.count_model import ZeroInflatedPoisson
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.quantile_regression import QuantReg

from evalspec.arrays import Floats
from speed import data
from speed.job import Job, Peer, RPeer, Spec
from speed.loops import spread

ROWS, FIT_ROWS = 5_000, 200_000
_TWO_BOOTSTRAPS = 0.2  # Standard errors from 500 resamples each differ by about 4.5%.
_ROUGH_PEAK = 2e-3  # Some peers' optimisers stop this far from the peak.
_BY_RQ = "summary(rq(y ~ x, 0.9, d, method = 'pfn'), se = 'nid')$coefficients[, 1]"


def table(rows: int = ROWS) -> pd.DataFrame:
    rng = np.random.default_rng(3)
    x = data.predictors(rows, 4, rng)
    eta = data.signal_of(x)
    lasts, ends = np.ceil(300 * rng.exponential(np.exp(-eta))), rng.integers(1, 1000, rows)
    is_extra = rng.random(rows) < special.expit(x["x1"] / 2 - 1)
    return x.assign(
        time=np.minimum(lasts, ends),
        event=1 * (lasts <= ends),
        grade=np.digitize(eta + rng.logistic(size=rows), [-2, -0.5, 0.5, 2]),
        y=eta + rng.standard_t(5, rows),
        count=rng.poisson(np.exp(1 + eta / 2)) * ~is_extra,
    )


def _x(rows: pd.DataFrame, intercept: bool = False) -> Floats:
    x = rows.filter(regex="^x").to_numpy()
    return np.column_stack([np.ones(len(x)), x]) if intercept else x


def _cox(rows: pd.DataFrame) -> Floats:
    model = PHReg(rows["time"].to_numpy(), _x(rows), rows["event"].to_numpy(), ties="efron")
    return model.fit().params


def _ordinal(rows: pd.DataFrame) -> Floats:
    model = OrderedModel(rows["grade"].to_numpy(), _x(rows), distr="logit")
    params = model.fit(method="bfgs", disp=False, skip_hessian=True).params
    return np.r_[params[:4], model.transform_threshold_params(params)[1:-1]]


def _quantile(rows: pd.DataFrame) -> Floats:
    warnings.simplefilter("ignore")  # It often stops at its limit of iterations.
    return QuantReg(rows["y"].to_numpy(), _x(rows, intercept=True)).fit(0.9).params


def _inflated(rows: pd.DataFrame) -> Floats:
    x = _x(rows, intercept=True)
    model = ZeroInflatedPoisson(rows["count"].to_numpy(), x, x[:, :2])
    return np.roll(model.fit(maxiter=200, disp=False, skip_hessian=True).params, -2)


def _resampled(fit: Callable[[pd.DataFrame], Floats], rows: pd.DataFrame, seed: int) -> Floats:
    return fit(rows.iloc[np.random.default_rng(seed).integers(len(rows), size=len(rows))])


def _bootstrap(fit: Callable[[pd.DataFrame], Floats], reps: int, rows: pd.DataFrame) -> Floats:
    return np.std(spread(partial(_resampled, fit, rows), range(reps)), axis=0, ddof=1)


@dataclass(frozen=True)
class _Model:
    name: str
    formula: str
    in_python: Callable[[pd.DataFrame], Floats]
    package: str
    usual: tuple[str, str]  # R's function, and its coefficients from `d`.
    quickest: tuple[str, str]  # The same, from the rows `i`, for a loop.
    reps: int = 500
    floor: float = 2
    is_quick_in_python: bool = True

    def jobs(self) -> tuple[Job, Job]:
        size, (looped, draw) = f"{ROWS:,} rows", self.quickest
        draws = (
            f"spread(1:{self.reps}, function(rep) {{ i <- sample.int(n, replace = TRUE); {draw} }})"
        )
        loop = RPeer(f"{looped} loop", f"apply(do.call(rbind, {draws}), 2, sd)", (self.package,))
        usual = RPeer(*self.usual, (self.package,))
        fit = Job(
            f"fit-{self.name}",
            f"{FIT_ROWS:,} rows",
            partial(table, FIT_ROWS),
            Spec(f"fit {self.formula}"),
            (usual, Peer("statsmodels", self.in_python)) if self.is_quick_in_python else (usual,),
            _ROUGH_PEAK,
        )
        in_python = Peer("statsmodels loop", partial(_bootstrap, self.in_python, self.reps))
        bootstrap = Job(
            f"bootstrap-{self.name}",
            size,
            table,
            Spec(f"bootstrap coef from {self.formula} with reps = {self.reps}"),
            (loop, in_python) if self.is_quick_in_python else (loop,),
            _TWO_BOOTSTRAPS,
            self.floor,
            (f"R {loop.name}",),
        )
        return fit, bootstrap


_MODELS = (
    _Model(
        "cox",
        "Surv(time, event) ~ x1..x4",
        _cox,
        "survival",
        ("coxph", "{ m <- coxph(Surv(time, event) ~ x, d); cox.zph(m); coef(m) }"),
        (
            "coxph.fit",
            "coxph.fit(x[i, ], cells[i, c('time', 'event')], NULL, NULL, NULL, coxph.control(), "
            "NULL, 'efron', NULL, resid = FALSE)$coefficients",
        ),
        reps=1000,
        floor=5,
        is_quick_in_python=False,  # Either job takes it minutes.
    ),
    _Model(
        "ordinal",
        "grade ~ x1..x4 as ordinal",
        _ordinal,
        "ordinal",
        ("clm", "coef(clm(factor(grade) ~ x, data = d))[c(5:8, 1:4)]"),
        (
            "clm.fit",
            "clm.fit(factor(d$grade[i]), "
            "cbind(`(Intercept)` = 1, x[i, ]))$coefficients[c(5:8, 1:4)]",
        ),
    ),
    _Model(
        "quantile",
        "y ~ x1..x4 as quantile(0.9)",
        _quantile,
        "quantreg",
        ("rq", _BY_RQ),
        ("rq.fit", "rq.fit(design[i, ], d$y[i], 0.9)$coefficients"),
    ),
    _Model(
        "zip",
        "count ~ x1..x4 + zero(x1) as zip",
        _inflated,
        "pscl",
        ("zeroinfl", "coef(zeroinfl(count ~ x | x1, d))"),
        ("zeroinfl", "coef(zeroinfl(count ~ x1 + x2 + x3 + x4 | x1, d[i, ]))"),
    ),
)


def _with_noise() -> pd.DataFrame:
    rows = table(2_000)
    noise = np.random.default_rng(4).normal(size=(26, len(rows)))
    more = {f"x{index + 5}": each for index, each in enumerate(noise)}
    return rows.filter(regex="^x").assign(**more, time=rows.time, event=rows.event)


_STEPWISE = Job(
    "stepwise-cox",
    "2,000 × 30",
    _with_noise,
    Spec("fit Surv(time, event) ~ stepwise(x1..x30)"),
    (
        RPeer(
            "step",
            "{ f <- reformulate(paste0('x', 1:30), quote(Surv(time, event))); "
            "b <- coef(step(coxph(f, d), direction = 'both', trace = 0)); "
            "b[order(as.integer(sub('x', '', names(b))))] }",
            ("survival",),
        ),
    ),
)


def _wide() -> pd.DataFrame:
    """No slope is near 0, where a rough answer could not agree to a share of its size."""
    rows = data.regression(50_000, 60)
    return rows.assign(y=rows["y"] + 3 * _x(rows).sum(axis=1))


_WIDE_QUANTILE = Job(
    "wide-quantile",
    "50,000 × 60",
    _wide,
    Spec("fit y ~ x1..x60 as quantile(0.9)"),
    (RPeer("rq", _BY_RQ, ("quantreg",)), Peer("statsmodels", _quantile)),
    _ROUGH_PEAK,
)
JOBS = (*(job for model in _MODELS for job in model.jobs()), _STEPWISE, _WIDE_QUANTILE)
