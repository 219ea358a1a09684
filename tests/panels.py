"""A small panel of firms and years, and the kinds of standard error that it can have."""

import numpy as np
import pandas as pd


def panel(firms=24, years=16, seed=2):
    """Unbalanced, with one firm that has a single row."""
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * years), years)
    x, z = rng.normal(size=(2, len(firm))) + np.array([firm / firms, year / years])
    eta = 0.5 * x - 0.3 * z + rng.normal(size=firms)[firm] / 2 + np.sin(year) / 2
    table = pd.DataFrame({"x": x, "z": z, "year": year, "w": rng.integers(1, 4, len(x))}).assign(
        firm=[f"f{each:03}" for each in firm],
        sector=[f"s{each % 6}" for each in firm],
        size=np.sqrt(firm),
        kind=rng.choice(["a", "b", "c"], len(x)),
        y=eta + rng.normal(size=len(x)) * (1 + np.abs(x)),
        count=rng.poisson(np.exp(1 + eta)),
        fold=rng.integers(0, 3, len(x)),
    )
    is_kept = np.where(firm == 5, year == 3, rng.random(len(x)) < 0.8)
    return (
        table[is_kept]
        .reset_index(drop=True)
        .assign(count=lambda t: t["count"] + (t.firm == "f005"))
    )


TABLE = panel()
NEW = pd.DataFrame(
    {"x": 1.0, "z": 0.5, "w": 2, "kind": "b", "firm": ["f002", "new", None], "year": [3, 99, 1]}
)
ERRORS = [
    "",
    "with se = classical",
    "with se = hc1",
    "with se = hc3, weights = w",
    "with frequency = w",
    "with group = firm",
    "with group = sector, weights = w",
    "with group = year",
    "with time = year",
    "with group = firm, time = year",
]
