"""The accuracy that each procedure reports on pure noise, where the truth is 50%.

    python benchmarks/honesty.py [--data-sets 200]

Everything is seeded, and the output is the Markdown of the table in docs/leak.md. The exit status
is 1 where an honest mean is further than 0.02 from a half.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import evalspec
from evalspec.arrays import Floats
from evalspec.statements.compare.result import CompareResult

ROWS, PREDICTORS = 100, 50
PROCEDURES = ("top(., 5)", "forward(., 5)", "lasso(.)")
TOLERANCE = 0.02


def accuracies(seed: int) -> Floats:
    """Procedures × (honest, leaked), on one data set whose labels are half 0 and half 1."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROWS, PREDICTORS))).add_prefix("x")
    table["y"] = rng.permutation(ROWS) % 2
    spec = (
        f"compare y ~ {{{', '.join(PROCEDURES)}}} by cv(5, metric = accuracy) with show_leak = true"
    )
    result = evalspec.run(spec, data=table, seed=seed, jobs=1).results[0]
    assert isinstance(result, CompareResult)
    return np.array([(each.scores[0].value, each.scores[0].leaked) for each in result.candidates])


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    count = parser.parse_args().data_sets
    found = np.array([accuracies(seed) for seed in range(count)], dtype=float)
    means, errors = found.mean(axis=0), found.std(axis=0, ddof=1) / np.sqrt(count)
    print("| procedure | honest accuracy | selected once on all rows |\n|---|---|---|")
    for procedure, *figures in zip(PROCEDURES, means, errors, strict=True):
        cells = (f"{mean:.3f} ± {error:.3f}" for mean, error in zip(*figures, strict=True))
        print(f"| `{procedure}` | {' | '.join(cells)} |")
    return bool((np.abs(means[:, 0] - 0.5) <= TOLERANCE).all())


if __name__ == "__main__":
    sys.exit(not main())
