"""Mixed models, beside lme4, glmmTMB and mixedlm."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from speed.commands import peak_gigabytes
from speed.data import predictors, signal_of
from speed.job import Check, Job, Peer, RPeer, Spec, Stopwatch

FIXED = "x1 + x2 + x3 + x4"
INTERCEPT, SLOPE = f"{FIXED} + (1 | g)", f"{FIXED} + (x1 | g)"
CROSSED = f"{INTERCEPT} + (1 | h)"
LEVELS = f"{FIXED} + factor(h) + (1 | g)"
TOLERANCE = 2e-3  # lme4's and mixedlm's searches stop at about three digits.


def grouped(rows: int, groups: int, others: int = 150, folds: int = 10) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x, g = predictors(rows, 4, rng), rng.integers(groups, size=rows)
    h = rng.integers(others, size=rows)
    intercepts, slopes = rng.normal(size=(2, groups))[:, g]
    eta = 1 + signal_of(x) + intercepts + 0.4 * (slopes * x.x1 + rng.normal(size=others)[h])
    return x.assign(
        g=g,
        h=h,
        fold=rng.permutation(rows) % folds,
        y=eta + rng.normal(size=rows),
        event=rng.binomial(1, special.expit(eta)),
        count=rng.negative_binomial(3, 3 / (3 + np.exp(eta / 2))),
    )


def _mixedlm(formula: str, table: pd.DataFrame, **options: Any) -> Any:
    import mixedlm

    if formula.startswith("event"):
        return mixedlm.glmer(formula, table, family=mixedlm.families.Binomial())
    return mixedlm.lmer(formula, table, **options)


def _mixedlm_cv(formulas: list[str], table: pd.DataFrame) -> list[float]:
    def loss(formula: str, is_held: pd.Series) -> float:
        test = table[is_held]
        means = np.asarray(
            _mixedlm(formula, table[~is_held], REML=False).predict(test, allow_new_levels=True)
        )
        if formula.startswith("event"):
            return -np.log(np.where(test.event == 1, means, 1 - means)).sum()
        return ((test.y - means) ** 2).sum()

    folds = [table.fold == each for each in table.fold.unique()]
    return [sum(loss(formula, each) for each in folds) / len(table) for formula in formulas]


def _r_cv(call: str, formulas: list[str]) -> str:
    """`call` fits the formula `f` to the table `part`."""
    response = formulas[0].split()[0]
    family = "binomial" if response == "event" else "gaussian"
    return f"""sapply(c({", ".join(formulas)}), function(f) cv(function(train) {{
      part <- d[train, ]; m <- {call}
      function(test) default_loss("{family}", d${response}[test],
        predict(m, d[test, ], type = "response", allow.new.levels = TRUE))
    }}, whole = FALSE))"""


def _cv(name: str, rows: int, folds: int, formulas: list[str], floor: float, **calls: str) -> Job:
    def scores(result: Any) -> Any:
        return result.table.iloc[:, 1]

    in_r = [RPeer(package, _r_cv(call, formulas), (package,)) for package, call in calls.items()]
    return Job(
        name,
        f"{rows:,} rows, {rows // 20} groups",
        partial(grouped, rows, rows // 20, folds=folds),
        Spec(f"compare {' vs '.join(formulas)} by cv(folds = fold)", scores),
        (*in_r, Peer("mixedlm loop", partial(_mixedlm_cv, formulas), plain_loop=True)),
        TOLERANCE,
        floor,
        tuple(f"R {each.name}" for each in in_r),
    )


def _fit(name: str, formula: str, size: tuple[int, int, int] = (12_000, 600, 150)) -> Job:
    response = formula.split()[0]
    lme4 = RPeer("lme4", f"fixef(lmer({formula}, d))", ("lme4",))
    family = "binomial" if response == "event" else "nbinom2"
    tmb = RPeer("glmmTMB", f"fixef(glmmTMB({formula}, d, {family}))$cond", ("glmmTMB",))
    python = Peer("mixedlm", lambda table: _mixedlm(formula, table).beta, plain_loop=True)
    peers = {"y": (lme4, python), "event": (tmb, python), "count": (tmb,)}[response]
    spec = Spec(f"fit {formula}" + " as negbin" * (response == "count"))
    words = f"{size[0]:,} rows, {size[1]:,}" + f" × {size[2]:,}" * ("| h" in formula) + " groups"
    against = (f"R {peers[0].name}",)
    return Job(name, words, partial(grouped, *size), spec, peers, TOLERANCE, 1, against)


def _memory(formula: str, size: tuple[int, ...], _: Stopwatch) -> float:
    """The peak of a process of its own, table and report included."""
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
        "import evalspec; from speed.mixed import grouped; "
        f"evalspec.run('fit {formula}', grouped{size}).to_text()"
    )
    return peak_gigabytes(sys.executable, "-c", code)


JOBS = (
    _cv(
        "mixed-cv",
        10_000,
        10,
        [f"y ~ {INTERCEPT}", f"y ~ {SLOPE}"],
        10,
        lme4="lmer(f, part, REML = FALSE)",
    ),
    _cv(
        "mixed-cv-logistic",
        5_000,
        5,
        [f"event ~ {INTERCEPT}"],
        15,
        lme4="glmer(f, part, binomial)",
        glmmTMB="glmmTMB(f, part, binomial)",
    ),
    _fit("mixed-fit-slope", f"y ~ {SLOPE}", (1_000_000, 50_000, 150)),
    _fit("mixed-fit-logistic", f"event ~ {INTERCEPT}"),
    _fit("mixed-fit-negbin", f"count ~ {INTERCEPT}"),
    _fit("mixed-fit-wide", f"y ~ {CROSSED}", (70_000, 3_000, 1_000)),
    Job(
        "mixed-fit-levels",
        "20,000 rows, 1,000 groups, 300 levels",
        partial(grouped, 20_000, 1_000, 300),
        Spec(f"fit y ~ {LEVELS}"),
        (RPeer("lme4", f"fixef(lmer(y ~ {LEVELS}, d))", ("lme4",)),),
        TOLERANCE,
    ),
    *(
        Check(name, words, partial(_memory, formula, size), " GB", most=2)
        for name, words, formula, size in [
            ("mixed-memory", "a million rows, 50,000 groups", f"y ~ {SLOPE}", (10**6, 50_000)),
            (
                "mixed-memory-crossed",
                "70,000 rows, 3,000 × 1,000 groups",
                f"y ~ {CROSSED}",
                (70_000, 3_000, 1_000),
            ),
        ]
    ),
)
