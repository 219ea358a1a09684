"""How often the default 95% intervals of mixed models hold the truth.

    python benchmarks/mixed_coverage.py [data sets] [part of a scenario's name]

`x` varies within groups and `z` between them. See docs/mixed-methods.md.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import evalspec

TRUTH = {"x": 0.5, "z": 0.4}
RATERS = 8


class Scenario(NamedTuple):
    spec: str
    groups: int
    size: int = 10  # The mean. Groups have from half to one and a half times as many rows.
    slope_sd: float = 0
    rater_sd: float = 0
    is_skewed: bool = False  # Group effects and errors are then exponential, not normal.


INTERCEPT, SLOPE = "y ~ x + z + (1 | g)", "y ~ x + z + (x | g)"
CROSSED = f"{INTERCEPT} + (1 | rater)"
SCENARIOS = {
    **{
        f"{name}, {groups} groups": scenario._replace(groups=groups)
        for name, scenario in {
            "intercept": Scenario(f"fit {INTERCEPT}", 0),
            "slope": Scenario(f"fit {SLOPE}", 0, slope_sd=0.4),
            "slope, skewed": Scenario(f"fit {SLOPE}", 0, slope_sd=0.4, is_skewed=True),
            "logistic": Scenario("fit event ~ x + z + (1 | g)", 0, 20),
            "logistic slope": Scenario("fit event ~ x + z + (x | g)", 0, 20, slope_sd=0.4),
            "negbin": Scenario("fit count ~ x + z + (1 | g) as negbin", 0),
        }.items()
        for groups in (10, 40)
    },
    **{
        f"{name}, {groups} groups": scenario._replace(groups=groups)
        for name, scenario in {
            "slope left out": Scenario(f"fit {INTERCEPT}", 0, slope_sd=0.4),
            "small slope left out": Scenario(f"fit {INTERCEPT}", 0, slope_sd=0.25),
            "logistic, slope left out": Scenario("fit event ~ x + z + (1 | g)", 0, 40, 0.5),
            "overdispersed": Scenario("fit count ~ x + z + (1 | g) as poisson", 0),
        }.items()
        for groups in (10, 40)
    },
    "crossed, slope left out": Scenario(f"fit {CROSSED}", 20, slope_sd=0.4, rater_sd=0.5),
    "slope left out, group": Scenario(f"fit {INTERCEPT} with group = g", 20, slope_sd=0.4),
    "crossed": Scenario(f"fit {CROSSED}", 20, rater_sd=0.5),
    "bootstrap of groups": Scenario(f"bootstrap coef from {INTERCEPT} with reps = 199", 10),
    "bootstrap, crossed": Scenario(
        f"bootstrap coef from {CROSSED} with reps = 199", 10, rater_sd=0.5
    ),
}


def table(scenario: Scenario, rng: np.random.Generator) -> pd.DataFrame:
    def noise(count: int) -> np.ndarray:
        return rng.exponential(size=count) - 1 if scenario.is_skewed else rng.normal(size=count)

    count, size = scenario.groups, scenario.size
    g = np.repeat(np.arange(count), rng.integers(size // 2, 3 * size // 2 + 1, count))
    x, z = rng.normal(size=len(g)), rng.normal(size=count)[g]
    rater = rng.integers(RATERS, size=len(g))
    eta = (TRUTH["x"] + scenario.slope_sd * noise(count)[g]) * x + TRUTH["z"] * z
    eta += 0.7 * noise(count)[g] + scenario.rater_sd * noise(RATERS)[rater]
    responses = {
        "y": eta + noise(len(g)),
        "event": rng.random(len(g)) < expit(eta),
        "count": rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    }
    return pd.DataFrame({"g": g, "rater": rater, "x": x, "z": z, **responses})


def coverage(scenario: Scenario, repeats: int) -> pd.Series:
    truth, held = pd.Series(TRUTH), []
    for seed in range(repeats):
        data = table(scenario, np.random.default_rng(seed))
        found = evalspec.run(scenario.spec, data, jobs=1).results[0].table.loc[truth.index]
        held.append((found.lower <= truth) & (truth <= found.upper))
    return pd.DataFrame(held).mean()


def main(repeats: str = "1000", wanted: str = "") -> None:
    for name, scenario in SCENARIOS.items():
        if wanted in name:
            count = int(repeats) // (5 if "bootstrap" in name else 1)
            found = coverage(scenario, count)
            print(f"{name:28} x {found.x:6.1%}  z {found.z:6.1%}  of {count:,}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
