"""How far HC3 errors from estimated leverages lie from the exact ones, in panels of workers.

python benchmarks/leverages.py
"""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

import evalspec
from evalspec.solvers.effects import Effects

FIRMS = 6000
PANELS = (  # Workers, years, and the chance of a move in each year.
    (30_000, 10, 0.05),
    (30_000, 5, 0.15),
    (15_000, 4, 1),
    (12_000, 3, 0.3),
    (60_000, 2, 0.2),
    (10_000, 2, 1),
)


def panel(workers: int, years: int, moves: float) -> pd.DataFrame:
    rng, shape = np.random.default_rng(0), (workers, years)
    sizes = rng.lognormal(0, 0.7, FIRMS)
    jobs = rng.choice(FIRMS, shape, p=sizes / sizes.sum())
    firm = np.take_along_axis(jobs, (rng.random(shape) < moves)[:, 1:].cumsum(axis=1), 1)
    firm = np.c_[jobs[:, 0], firm]
    (worker, year), (x, z, noise) = np.indices(shape), rng.normal(size=(3, *shape))
    columns = {"worker": worker, "year": year, "firm": firm, "x": x, "y": noise * (1 + abs(x))}
    columns["of_movers"] = z * (firm != firm[:, :1]).any(axis=1, keepdims=True)
    columns["treated"] = 1.0 * (year >= years // 2) * (firm % 10 == 0)
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def errors(table: pd.DataFrame, estimated: bool) -> tuple[pd.Series, float]:
    spec = "fit y ~ x + of_movers + treated + absorb(worker + firm + year)"
    with patch.object(Effects, "estimates_leverages", estimated):
        start = time.process_time()
        return evalspec.run(spec, data=table).results[0].table.se, time.process_time() - start


if __name__ == "__main__":
    for workers, years, moves in PANELS:
        table = panel(workers, years, moves)
        (exact, slow), (found, quick) = errors(table, False), errors(table, True)
        changes = ", ".join(f"{each:+.1%}" for each in found / exact - 1)
        print(f"{years} years, {moves:.0%} move: {changes}; {quick:.1f} s against {slow:.1f} s")
