"""How often the 95% intervals of `predict` and `effects` cover.

python benchmarks/predictions.py [DATA SETS]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

import evalspec

ROWS, NEW_ROWS, GROUPS = 150, 300, 15
Draw = Callable[[np.random.Generator, pd.DataFrame], np.ndarray]


def _mean(rows: pd.DataFrame) -> np.ndarray:
    return np.exp(1 + 0.5 * rows["x"].to_numpy())


def _grouped(rng: np.random.Generator, rows: pd.DataFrame) -> np.ndarray:
    return rows["x"] + 2 * rng.normal(size=1000)[rows["g"]] + rng.normal(size=len(rows))


def _normal(rng: np.random.Generator, rows: pd.DataFrame) -> np.ndarray:
    return rows["x"] + rng.normal(size=len(rows))


def _widening(rng: np.random.Generator, rows: pd.DataFrame) -> np.ndarray:
    return rows["x"] + np.exp(rows["x"] / 2) * rng.normal(size=len(rows))


def _one(rows: pd.DataFrame) -> float:
    return 1


def _slope_of_mean(rows: pd.DataFrame) -> float:
    return 0.5 * _mean(rows).mean()


# A model, its responses, and the true mean slope of x over some rows.
SETTINGS: dict[str, tuple[str, Draw, Callable[[pd.DataFrame], float] | None]] = {
    "normal": ("y ~ x", _normal, _one),
    "skewed errors": ("y ~ x", lambda rng, r: r["x"] + rng.exponential(size=len(r)), _one),
    "widening errors": ("y ~ x", _widening, _one),
    "overdispersed counts": (
        "y ~ x as poisson",
        lambda rng, r: rng.poisson(_mean(r) * rng.gamma(2, 0.5, len(r))),
        _slope_of_mean,
    ),
    "gamma": ("y ~ x as gamma", lambda rng, r: rng.gamma(3, _mean(r) / 3), _slope_of_mean),
    "known groups": ("y ~ x + (1 | g)", _grouped, _one),
    "new groups": ("y ~ x + (1 | g)", _grouped, None),
    "search among noise": ("y ~ forward(x + z1..z20)", _normal, None),
    "neighbours, widening errors": ("y ~ knn(x, 10)", _widening, None),
}


def covered(name: str, seed: int) -> tuple[float, float]:
    """The share of new observations in their intervals, and whether the slope is in its own."""
    (model, draw, slope), rng, n = SETTINGS[name], np.random.default_rng(seed), ROWS + NEW_ROWS
    rows = pd.DataFrame(rng.normal(size=(n, 21)), columns=["x", *(f"z{i}" for i in range(1, 21))])
    is_new = (np.arange(n) >= ROWS) & (name == "new groups")
    rows["g"] = np.where(is_new, np.arange(n), np.arange(n) % GROUPS)
    rows["y"] = draw(rng, rows)
    spec = f"fit {model} using old; predict using new{'; effects x' * bool(slope)}"
    results = evalspec.run(spec, {"old": rows[:ROWS], "new": rows[ROWS:]}, jobs=1).results
    table, y = results[1].table, rows["y"].to_numpy()[ROWS:]
    inside = float(((table["lower"] <= y) & (y <= table["upper"])).mean())
    if slope is None:
        return inside, np.nan
    effect = results[2].table.iloc[0]
    return inside, float(effect["lower"] <= slope(rows[:ROWS]) <= effect["upper"])


if __name__ == "__main__":
    sets = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for name in SETTINGS:
        new, slopes = np.mean([covered(name, seed) for seed in range(sets)], axis=0)
        slope = "" if np.isnan(slopes) else f", mean slope {slopes:.1%}"
        print(f"{name:30} new observations {new:.1%}{slope}", flush=True)
