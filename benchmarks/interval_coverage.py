"""How often the bootstrap's 95% intervals hold the truth, and whether its warnings are right.

    python benchmarks/interval_coverage.py [--data-sets 1000]

Everything is seeded, and the output is the Markdown of the tables in docs/bootstrap.md. Each peer
sees the same data sets and draws as many resamples. The exit status is 1 where a promise fails.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from arch.bootstrap import StationaryBootstrap, optimal_block_length
from numpy.random import Generator
from scipy import signal, stats

import evalspec
from evalspec.arrays import Floats
from evalspec.statements.bootstrap.result import BootstrapResult

REPS = 2000
SEEDS = 200
Ends = tuple[float, float]


def portfolio(rng: Generator) -> pd.DataFrame:
    returns = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1.25]], 100)
    return pd.DataFrame(returns, columns=["x", "y"])


def lognormal(rows: int) -> Callable[[Generator], pd.DataFrame]:
    return lambda rng: pd.DataFrame({"x": rng.lognormal(size=rows)})


def fan(rng: Generator) -> pd.DataFrame:
    x = rng.normal(size=100)
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + np.abs(x) * rng.normal(size=100)})


def autoregression(phi: float, rows: int) -> Callable[[Generator], pd.DataFrame]:
    def draw(rng: Generator) -> pd.DataFrame:
        x = signal.lfilter([1], [1, -phi], rng.normal(size=rows + 200))[200:]
        return pd.DataFrame({"t": np.arange(rows), "x": x})

    return draw


def clusters(rng: Generator) -> pd.DataFrame:
    """Of 2 to 40 rows. Half the variance of x, and of the error, is shared within a cluster."""
    g = np.repeat(np.arange(30), rng.integers(2, 41, 30))
    x, error = rng.normal(size=(2, 30))[:, g] + rng.normal(size=(2, len(g)))
    return pd.DataFrame({"g": g, "x": x, "y": 1 + 2 * x + error})


def by_scipy(statistic: Callable[..., Floats], columns: Floats, rng: Generator) -> Ends:
    found = stats.bootstrap(tuple(columns), statistic, n_resamples=REPS, paired=True, rng=rng)
    return found.confidence_interval


def scipy_on_rows(statistic: Callable[..., Floats]) -> Callable[[pd.DataFrame, Generator], Ends]:
    return lambda frame, rng: by_scipy(statistic, frame.to_numpy().T, rng)


def alpha(x: Floats, y: Floats, axis: int) -> Floats:
    return slope(y - x, y, axis)


def slope(x: Floats, y: Floats, axis: int) -> Floats:
    centred = x - x.mean(axis, keepdims=True)
    return (centred * y).sum(axis) / (centred**2).sum(axis)


def scipy_on_clusters(frame: pd.DataFrame, rng: Generator) -> Ends:
    def from_sums(*sums: Floats, axis: int) -> Floats:
        n, x, y, xx, xy = (each.sum(axis) for each in sums)
        return (n * xy - x * y) / (n * xx - x * x)

    x, y = frame["x"], frame["y"]
    sums = [np.bincount(frame["g"], each) for each in (x**0, x, y, x * x, x * y)]
    return by_scipy(from_sums, np.array(sums), rng)


def by_arch(frame: pd.DataFrame, rng: Generator) -> Ends:
    x = frame["x"].to_numpy()
    length = max(1, optimal_block_length(x)["stationary"].iloc[0])
    ends = StationaryBootstrap(length, x, seed=rng).conf_int(np.mean, REPS, "percentile")
    return ends[0, 0], ends[1, 0]


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable[[Generator], pd.DataFrame]
    spec: str  # It ends where another option can follow.
    truth: float
    # None for those that default_coverage.py has. Only their Monte Carlo errors are measured here.
    peer: Callable[[pd.DataFrame, Generator], Ends] | None = None
    others: tuple[str, ...] = ("percentile", "studentized")


MEAN, SLOPE = "bootstrap mean from x with", "bootstrap coef from y ~ x with"
CASES = [
    Case(
        "alpha, 100 rows",
        portfolio,
        "bootstrap alpha from x, y with",
        0.6,
        scipy_on_rows(alpha),
        ("percentile",),
    ),
    Case("lognormal mean, 50 rows", lognormal(50), MEAN, np.exp(0.5)),
    Case(
        "lognormal median, 51 rows",
        lognormal(51),
        "bootstrap median from x with",
        1,
        scipy_on_rows(np.median),
        ("percentile",),
    ),
    Case("slope, error sd ∝ abs(x), 100 rows", fan, SLOPE, 2),
    Case(
        "AR(1) mean, φ = 0.7, 100 rows", autoregression(0.7, 100), f"{MEAN} time = t,", 0, by_arch
    ),
    Case(
        "AR(1) mean, φ = 0.7, 1,000 rows",
        autoregression(0.7, 1000),
        f"{MEAN} time = t,",
        0,
        by_arch,
    ),
    Case("slope, 30 unequal groups", clusters, f"{SLOPE} group = g,", 2, scipy_on_clusters),
]


def run(spec: str, frame: pd.DataFrame, seed: int, kind: str | None = None) -> BootstrapResult:
    options = f"reps = {REPS}" + (f", ci = {kind}" if kind else "")
    result = evalspec.run(f"{spec} {options}", data=frame, seed=seed, jobs=1).results[0]
    assert isinstance(result, BootstrapResult)
    return result


def coverage(data_sets: int) -> bool:
    print("| statistic | default | covers | peer | `percentile` | `studentized` |")
    print("|---|---|--:|--:|--:|--:|")
    holds = True
    for number, case in enumerate(CASES):
        if case.peer is None:
            continue
        ends: dict[str | None, list[Ends]] = {kind: [] for kind in (None, "peer", *case.others)}
        for seed in range(data_sets):
            rng = np.random.default_rng([number, seed])
            frame = case.draw(rng)
            ends["peer"].append(case.peer(frame, rng))
            for kind in (*case.others, None):
                found = run(case.spec, frame, seed, kind).estimates[-1]
                ends[kind].append((found.lower, found.upper))
        hits = {
            kind: np.array([lower <= case.truth <= upper for lower, upper in own], dtype=float)
            for kind, own in ends.items()
        }
        order = (None, "peer", "percentile", "studentized")
        cells = [f"{hits[kind].mean():.1%}" if kind in hits else "" for kind in order]
        print(f"| {case.name} | `{found.interval}` | {' | '.join(cells)} |", flush=True)
        lead = hits[None] - hits["peer"]
        holds &= hits[None].mean() >= 0.9 and lead.mean() >= -3 * stats.sem(lead)
    return holds


def monte_carlo_errors() -> bool:
    print(f"\n| stated error ÷ spread over {SEEDS} seeds | `se` | `lower` | `upper` |")
    print("|---|--:|--:|--:|")
    holds = True
    for number, case in enumerate(CASES):
        frame = case.draw(np.random.default_rng([number, 0]))
        table = pd.DataFrame(run(case.spec, frame, seed).estimates[-1] for seed in range(SEEDS))
        ratios = [
            np.sqrt((table[f"{figure}_error"] ** 2).mean()) / table[figure].std()
            for figure in ("se", "lower", "upper")
        ]
        print(f"| {case.name} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)
        holds &= all(abs(ratio - 1) <= 0.25 for ratio in ratios)
    return holds


def serial_notes(data_sets: int) -> bool:
    def share(phi: float) -> float:
        draw = autoregression(phi, 200)
        results = (run(MEAN, draw(np.random.default_rng(seed)), seed) for seed in range(data_sets))
        return np.mean([any(n.code == "serial-correlation" for n in r.notes) for r in results])

    found, false = share(0.5), share(0)
    print(f"\nOf series of 200 rows, the note on serial correlation is given for {found:.1%}")
    print(f"with φ = 0.5, and for {false:.1%} of independent ones.")
    return found >= 0.98 and false <= 0.02


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-sets", type=int, default=1000)
    count = parser.parse_args().data_sets
    sys.exit(not all([coverage(count), monte_carlo_errors(), serial_notes(count)]))
