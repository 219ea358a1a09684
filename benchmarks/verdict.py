"""How often a comparison's verdict is right, on simulated data whose truth is known.

python benchmarks/verdict.py [DATA SETS] [WORD …]

The words pick the settings whose section or name holds one of them.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

import evalspec

Generator = np.random.Generator
NEW_ROWS = 5000  # On which a fitted model's true error is measured.


@dataclass(frozen=True)
class Setting:
    name: str
    spec: str
    table: Callable[[Generator], pd.DataFrame]
    figure: Callable | None = None  # Of one result, where that is not its section's.


def predictors(rng, n, count):
    return pd.DataFrame(rng.normal(size=(n, count)), columns=[f"x{i + 1}" for i in range(count)])


def linear(slopes, rng, n=100, errors="normal"):
    """Independent standard normal predictors, and errors of sd 1."""
    x = predictors(rng, n, len(slopes))
    noise = rng.standard_t(5, n) * 0.6**0.5 if errors == "t" else rng.normal(size=n)
    if errors == "uneven":
        noise *= x.iloc[:, -1].abs()
    return x.assign(y=x @ slopes + noise)


def logistic(slopes, rng, n=100, intercept=0.0):
    x = predictors(rng, n, len(slopes))
    return x.assign(y=rng.random(n) < expit(intercept + x @ slopes))


def cases(shifts, events, rng, n=100):
    """A fixed number of events, whose predictors are shifted."""
    y = np.arange(n) < events
    return (predictors(rng, n, len(shifts)) + np.outer(y, shifts)).assign(y=y)


def grouped(slopes, rng, groups=30, size=4):
    """Half the variance of the errors, and of each predictor, lies between the groups."""
    g = np.repeat(np.arange(groups), size)
    within, between = linear(slopes, rng, len(g)), linear(slopes, rng, groups)
    return ((within + between.iloc[g].to_numpy()) / 2**0.5).assign(g=g)


def with_group_effects(slopes, rng, groups=30, size=4):
    """Half the variance of the errors lies between the groups, but none of the predictors'."""
    g = np.repeat(np.arange(groups), size)
    x = predictors(rng, len(g), len(slopes))
    errors = (rng.normal(size=len(g)) + rng.normal(size=groups)[g]) / 2**0.5
    return x.assign(y=x @ slopes + errors, g=g)


def series(slopes, rng, n=100, rho=0.5):
    """The predictors and the errors are all AR(1)."""
    table = linear(slopes, rng, n + 20)
    for row in range(1, len(values := table.to_numpy(copy=True))):
        values[row] = rho * values[row - 1] + (1 - rho**2) ** 0.5 * values[row]
    return pd.DataFrame(values[20:], columns=table.columns).assign(t=np.arange(n))


def quadratic(rng):
    table = linear([1.0], rng)
    return table.assign(y=table.y + table.x1**2)


def tripled(rng):
    return pd.concat([linear([0.0] * 10, rng, 40)] * 3, ignore_index=True)


def scores(table):
    """Two predictions made elsewhere, each from one predictor."""
    return lambda rng: (made := table(rng)).assign(a=made.x1 / 2, b=made.x2 / 2)


def even_slope(n, extra=1):
    """The slope at which `extra` more predictors beside one just repay their cost.

    With p normal predictors and m training rows, the expected squared error is the residual
    variance times (1 + 1/m)(m − 2)/(m − p − 2).
    """
    m = 0.9 * n
    return ((m - 3) / (m - 3 - extra) - 1) ** 0.5 / extra**0.5


def each_of(count):
    return "{" + ", ".join(f"x{i + 1}" for i in range(count)) + "}"


def is_real(result, table):
    return bool(result.lead and result.lead.real)


def is_found(result, table):
    """The better candidate is written last."""
    return is_real(result, table) and result.winner is result.candidates[-1]


def holds_first(result, table):
    return 0 in result.contenders


def covers(result, table):
    """Whether the interval holds the score that the fitted model gets on new rows."""
    new = table(np.random.default_rng(1), n=NEW_ROWS)
    y, predicted = new.y.to_numpy(float), result.predict(new).to_numpy()
    truths = {
        "mse": lambda: np.mean((y - predicted) ** 2),
        "r2": lambda: 1 - np.mean((y - predicted) ** 2) / y.var(),
        "logloss": lambda: -np.log(np.where(y == 1, predicted, 1 - predicted)).mean(),
        "error": lambda: np.mean((predicted > 0.5) != y),
        "f1": lambda: 2 * (y * (predicted > 0.5)).sum() / (y + (predicted > 0.5)).sum(),
        "auc": lambda: (
            np.searchsorted(np.sort(predicted[y == 0]), predicted[y == 1]).mean() / (y == 0).sum()
        ),
    }
    score = result.winner.scores[0]
    return score.lower <= truths[result.measures[0].metric]() <= score.upper


def stated(result, table):
    return (result.corrected or result.winner.scores[0]).value


def stated_error_rate(result, table):
    return (result.corrected or result.classified).error_rate


def marks_a_loser(result, table):
    return result.measures[0].simplest not in (None, *result.contenders)


RIVALS, NESTED, FIVE = "y ~ {x1, x2}", "y ~ x1 + {1, x2}", "y ~ x1 + {1, x2..x6}"
GIVEN = "y ~ {given(a), given(b)}"
EQUAL, EVEN = partial(linear, [0.5, 0.5]), partial(linear, [1, even_slope(100)])
EVEN_FIVE = partial(linear, [1] + [even_slope(100, 5)] * 5)
EXTRA, CLASSES = partial(linear, [1, 0.5]), partial(logistic, [1.0, 0.5])
NOISE = partial(cases, [0] * 50, 30, n=60)

FALSE_LEADS = [
    Setting("two equal rivals", f"{RIVALS} by cv", EQUAL),
    Setting("two equal rivals, 30 rows", f"{RIVALS} by cv", partial(EQUAL, n=30)),
    Setting("two equal rivals, 1,000 rows", f"{RIVALS} by cv", partial(EQUAL, n=1000)),
    Setting("two equal rivals, by aic", f"{RIVALS} by aic", EQUAL),
    Setting("two equal rivals, holdout", f"{RIVALS} by holdout(0.3)", EQUAL),
    Setting("two equal rivals, classes", f"{RIVALS} by cv", partial(logistic, [1.0, 1.0])),
    Setting("20 equal rivals", f"y ~ {each_of(20)} by cv", partial(linear, [0.5] * 20)),
    Setting("a nested pair at break-even", f"{NESTED} by cv", EVEN),
    Setting("a nested pair at break-even, by bic", f"{NESTED} by bic", EVEN),
    Setting("five extra terms at break-even", f"{FIVE} by cv", EVEN_FIVE),
    Setting("five extra terms at break-even, by aic", f"{FIVE} by aic", EVEN_FIVE),
    Setting(
        "a nested pair at break-even, uneven errors",
        f"{NESTED} by cv",
        partial(linear, [1, 3**0.5 * even_slope(100)], errors="uneven"),
    ),
    Setting(
        "five extra terms at break-even, uneven errors",
        f"{FIVE} by cv",
        partial(linear, [1] + [1.4**0.5 * even_slope(100, 5)] * 5, errors="uneven"),
    ),
    Setting(
        "a nested pair at break-even, 30 groups",
        f"{NESTED} by cv with group = g",
        partial(grouped, [1, 1.75**0.5 * even_slope(120)]),
    ),
    Setting(
        "two top screens",
        "y ~ {top(x1..x20, 3), top(x21..x40, 3)} by cv",
        partial(linear, [0.0] * 40),
    ),
    Setting("15 against 15 columns", "y ~ {x1..x15, x16..x30} by cv", partial(linear, [0.2] * 30)),
    Setting("15 against 15 of noise", "y ~ {x1..x15, x16..x30} by cv", partial(linear, [0.0] * 30)),
    Setting("15 against 15, by aic", "y ~ {x1..x15, x16..x30} by aic", partial(linear, [0.2] * 30)),
    Setting("auc with 12 events", f"{RIVALS} by cv(metric = auc)", partial(cases, [0, 0], 12)),
    Setting(
        "auc with 12 events and signal",
        f"{RIVALS} by cv(metric = auc)",
        partial(cases, [0.8, 0.8], 12),
    ),
    Setting("30 groups", f"{RIVALS} by cv with group = g", partial(grouped, [0.5, 0.5])),
    Setting("time", f"{RIVALS} by cv with time = t", partial(series, [0.5, 0.5])),
    Setting("given numbers", f"{GIVEN} by mse", scores(EQUAL)),
    Setting("given, 30 groups", f"{GIVEN} with group = g", scores(partial(grouped, [0.5, 0.5]))),
    Setting("given, in time", f"{GIVEN} with time = t", scores(partial(series, [0.5, 0.5]))),
    Setting(
        "given, auc with 20 events", f"{GIVEN} by auc", scores(partial(cases, [1, 1], 20, n=400))
    ),
]
POWER = [
    Setting("rival slopes of 0.3 and 0.7", f"{RIVALS} by cv", partial(linear, [0.3, 0.7])),
    Setting("rival slopes, by aic", f"{RIVALS} by aic", partial(linear, [0.3, 0.7])),
    Setting("an extra slope of 0.5", f"{NESTED} by cv", EXTRA),
    Setting("an extra slope of 0.5, by bic", f"{NESTED} by bic", EXTRA),
    Setting(
        "an extra slope of 0.5, 30 groups",
        f"{NESTED} by cv with group = g",
        partial(grouped, [1, 0.5]),
    ),
    Setting(
        "an extra slope of 0.5, group effects alone",
        f"{NESTED} by cv with group = g",
        partial(with_group_effects, [1, 0.5]),
    ),
    Setting("five extra slopes of 0.25", f"{FIVE} by cv", partial(linear, [1] + [0.25] * 5)),
]
CONTENDERS = [
    Setting(
        "hold the best of 10 near equals",
        f"y ~ {each_of(10)} by cv",
        partial(linear, [0.52] + [0.5] * 9),
    ),
    Setting("hold a true line among polynomials", "y ~ poly(x1, 1..5) by cv", partial(linear, [1])),
    Setting(
        "exclude the line from a quadratic",
        "y ~ poly(x1, 1..5) by cv",
        quadratic,
        lambda result, table: not holds_first(result, table),
    ),
    Setting(
        "exclude a model that lacks a slope of 0.5",
        "y ~ {x1 + x3 + x4, x1 + x2, x1..x4} by aic",
        partial(linear, [1, 0.5, 0, 0]),
        lambda result, table: not holds_first(result, table),
    ),
    Setting(
        "noise wins where each row is present three times",
        "y ~ {1, x1..x10} by cv",
        tripled,
        lambda result, table: result.winner is result.candidates[-1],
    ),
    Setting("◇ marks a model called worse", f"{NESTED} by cv", EXTRA, marks_a_loser),
]
INTERVALS = [
    Setting("mse", "y ~ x1 + x2 by cv", EXTRA),
    Setting("mse, errors from t(5)", "y ~ x1 + x2 by cv", partial(EXTRA, errors="t")),
    Setting("mse, 20 columns", "y ~ x1..x20 by cv", partial(linear, [0.2] * 20)),
    Setting("mse, holdout", "y ~ x1 + x2 by holdout(0.3)", EXTRA),
    Setting("r2", "y ~ x1 + x2 by cv(metric = r2)", EXTRA),
    Setting("logloss", "y ~ x1 + x2 by cv", CLASSES),
    Setting("logloss, a rare class", "y ~ x1 + x2 by cv", partial(CLASSES, n=200, intercept=-2.5)),
    Setting("error", "y ~ x1 + x2 by cv(metric = error)", CLASSES),
    Setting("auc", "y ~ x1 + x2 by cv(metric = auc)", CLASSES),
    Setting("f1", "y ~ x1 + x2 by cv(metric = f1)", CLASSES),
]
ON_NOISE = [
    Setting("best of 50, by error", f"y ~ {each_of(50)} by cv(metric = error)", NOISE),
    Setting("best of 50, by logloss", f"y ~ {each_of(50)} by cv", NOISE, stated_error_rate),
    Setting(
        "balanced accuracy at a tuned threshold",
        "y ~ x1 + x2 by cv(5, metric = balanced_accuracy) with threshold = balanced_accuracy",
        partial(cases, [0, 0], 20),
    ),
    Setting(
        "given, at a tuned threshold",
        "y ~ given(x1) by cv(5, metric = balanced_accuracy) with threshold = balanced_accuracy",
        partial(cases, [0], 20),
    ),
]
SECTIONS = {
    "false leads, of which 5% are allowed": (FALSE_LEADS, is_real),
    "real leads found": (POWER, is_found),
    "contenders": (CONTENDERS, holds_first),
    "95% intervals that cover": (INTERVALS, covers),
    "the stated score on noise, which is truly 50%": (ON_NOISE, stated),
}


def rate(setting: Setting, figure: Callable, sets: int) -> float:
    rng = np.random.default_rng(crc32(setting.name.encode()))
    reports = (
        evalspec.run(f"compare {setting.spec}", setting.table(rng), seed=seed, jobs=1)
        for seed in range(sets)
    )
    return float(np.mean([figure(report.results[0], setting.table) for report in reports]))


def main(sets: str = "1000", *words: str) -> None:
    for section, (settings, figure) in SECTIONS.items():
        for setting in settings:
            if not words or any(word in f"{section}: {setting.name}" for word in words):
                share = rate(setting, setting.figure or figure, int(sets))
                print(f"{share:6.1%}  {section}: {setting.name}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
