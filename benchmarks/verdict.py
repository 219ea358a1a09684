"""How often a comparison calls its winner's lead over the runner-up real.

python benchmarks/verdict.py [DATA SETS] [CRITERION]
"""

import sys

import numpy as np
import pandas as pd

import evalspec

RIVALS = 20


def table(rng: np.random.Generator, n: int, slopes: list[float]) -> pd.DataFrame:
    """Independent standard normal predictors, and residuals of sd 1."""
    x = rng.normal(size=(n, len(slopes)))
    frame = pd.DataFrame(x, columns=[f"x{index + 1}" for index in range(len(slopes))])
    return frame.assign(y=x @ slopes + rng.normal(size=n))


def even_slope(n: int) -> float:
    """The slope at which `x1` and `x1 + x2` predict equally well, trained on nine tenths of n.

    With p normal predictors and m rows, the expected squared error is the residual variance times
    (1 + 1/m)(m − 2)/(m − p − 2).
    """
    m = 0.9 * n
    return float(np.sqrt((m - 3) / (m - 4) - 1))


def scenarios(n: int) -> dict[str, tuple[str, list[float]]]:
    many = ", ".join(f"x{index + 1}" for index in range(RIVALS))
    extra = 1.0 if n <= 100 else 0.5
    return {
        "two equal rivals": ("{x1, x2}", [0.5, 0.5]),
        f"{RIVALS} equal rivals": (f"{{{many}}}", [0.5] * RIVALS),
        "a nested pair with equal error": ("x1 + {1, x2}", [1.0, even_slope(n)]),
        f"an extra slope of {extra:g} sd": ("x1 + {1, x2}", [1.0, extra]),
    }


def share_called_real(terms: str, slopes: list[float], n: int, sets: int, by: str) -> float:
    rng = np.random.default_rng([n, len(slopes)])
    reports = (
        evalspec.run(f"compare y ~ {terms} by {by}", table(rng, n, slopes), seed=seed, jobs=1)
        for seed in range(sets)
    )
    return float(np.mean([report.results[0].lead.real for report in reports]))


def main(sets: str = "2000", by: str = "cv(10)") -> None:
    print(f"Leads called real, by {by}, over {sets} data sets each")
    for n in (100, 1000):
        for name, (terms, slopes) in scenarios(n).items():
            share = share_called_real(terms, slopes, n, int(sets), by)
            print(f"{n:>5} rows  {name:<32} {share:6.1%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
