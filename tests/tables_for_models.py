"""Tables and shortcuts that the statistical tests share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from running import last as result

EXAMPLES = Path(__file__).parent.parent / "examples"
FROM_R = json.loads((Path(__file__).parent / "statistics" / "from_r.json").read_text())


def autos():
    """The table of `statistics/from_r.R`."""
    table = pd.read_csv(EXAMPLES / "autos.csv", na_values="?").dropna(
        subset=["price", "horsepower"]
    )
    table = table.rename(columns=lambda name: name.replace("-", "_")).reset_index(drop=True)
    number = np.arange(1, len(table) + 1)
    weights = 1 + number % 3
    return table.assign(
        rear=table.drive_wheels == "rwd",
        risk=table.symboling + 2,
        w=weights,
        share=number % (weights + 1) / weights,
    )


def simulated(seed=0, n=80):
    """A response for each family, with every kind of predictor and of structure."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    eta = 0.8 * x - 0.4 * z
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "gappy": np.where(rng.random(n) < 0.2, np.nan, z + rng.normal(size=n)),
            "kind": rng.choice(["a", "b", "c"], n),
            "w": rng.integers(1, 4, n).astype(float),
            "g": rng.permutation(n) % 12,
            "t": rng.permutation(n) // 2,
            "fold": rng.permutation(n) % 4,
            "y": 5 + eta + 0.3 * x**2 + rng.normal(size=n),
            "event": (rng.random(n) < 1 / (1 + np.exp(-eta))).astype(int),
            "count": rng.poisson(np.exp(1 + eta / 2) * rng.gamma(2, 0.5, n)),
            "amount": rng.gamma(4, np.exp(eta / 2)),
            "label": np.array(["p", "q", "r"])[
                (np.outer(eta, [0, 1, -1]) + rng.gumbel(size=(n, 3))).argmax(1)
            ],
        }
    )


def scores(spec, data, **options):
    """Candidates × measures, with NaN for a null."""
    found = result(spec, data, **options).candidates
    return np.array([[score.value for score in each.scores] for each in found], dtype=float)


def codes(found):
    return {note.code for note in found.notes}


def with_errors(formula, kind):
    return f"fit {formula}{',' if ' with ' in formula else ' with'} se = {kind}"
