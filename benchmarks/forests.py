"""Whether forests are judged fairly: false leads between equals, and a tuned forest on noise.

    python benchmarks/forests.py [--data-sets 300]

Everything is seeded. The exit status is 1 where more than 6.5% of leads are false, or noise is
predicted better than chance.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import evalspec
from evalspec.statements.compare.result import CompareResult

ROWS = 200
MOST_FALSE_LEADS = 0.065
EQUALS = "compare y ~ {forest(a + c, 10), forest(b + c, 10)} by cv(5)"
TUNED = (
    "compare event ~ choose(forest(a + b + c, 5, leaf = [1, 20]), by = holdout(0.3))"
    " by cv(3, metric = accuracy)"
)


def compared(spec: str, seed: int) -> CompareResult:
    """`a` and `b` bear on `y` alike, and nothing bears on `event`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
    table["y"] = table.sum(axis="columns") + rng.normal(size=ROWS)
    table["event"] = rng.permutation(ROWS) % 2
    result = evalspec.run(spec, table, seed=seed, jobs=1).results[0]
    assert isinstance(result, CompareResult)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-sets", type=int, default=300)
    seeds = range(parser.parse_args().data_sets)
    leads = (compared(EQUALS, seed).lead for seed in seeds)
    false_leads = np.mean([bool(lead and lead.real) for lead in leads])
    print(f"False leads between equal forests: {false_leads:.1%}", flush=True)
    scores = np.array([compared(TUNED, seed).winner.scores[0].value for seed in seeds], float)
    error = scores.std(ddof=1) / np.sqrt(len(scores))
    print(f"Accuracy of a tuned forest on noise: {scores.mean():.3f} (se {error:.3f})")
    return int(false_leads > MOST_FALSE_LEADS or scores.mean() > 0.5 + 3 * error)


if __name__ == "__main__":
    sys.exit(main())
