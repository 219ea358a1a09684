"""What a benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import evalspec
from evalspec.results.common import Result

# Relative tolerances. Peers keep their own default stopping rules, so even equal splits do not
# give equal digits. Two standard errors from 2,000 resamples each differ by about 2.2%.
SAME_SPLITS = 1e-5
MONTE_CARLO = 0.1


@dataclass(frozen=True)
class Peer:
    """A standard tool in Python, or an expert's loop. `run` takes the job's data."""

    name: str
    run: Callable[[Any], ArrayLike]
    expert: bool = False
    plain_loop: bool = False  # Not spread over processes; BLAS may still use every core.


@dataclass(frozen=True)
class RPeer:
    """A standard tool in R. `code` is an expression over what peers.R defines."""

    name: str
    code: str
    packages: tuple[str, ...] = ()


def figures(result: Result) -> ArrayLike:
    """What the peers must reproduce: scores, standard errors or coefficients."""
    if result.kind == "compare":
        return result.table[[measure.label for measure in result.measures]]
    return result.table["se" if result.kind == "bootstrap" else "estimate"]


@dataclass(frozen=True)
class Spec:
    """A spec, run as a user would from Python."""

    text: str
    answer: Callable[[Any], ArrayLike] = figures

    def __call__(self, table: pd.DataFrame, jobs: int | None = None) -> ArrayLike:
        report = evalspec.run(self.text, data=table, jobs=jobs)
        return np.concatenate([np.ravel(self.answer(result)) for result in report.results])


@dataclass(frozen=True)
class Job:
    """A piece of work that evalspec and each peer do whole, from the same `data()`."""

    name: str
    size: str
    data: Callable[[], Any]
    ours: Callable[[Any], ArrayLike]
    peers: tuple[Peer | RPeer, ...]
    tolerance: float = SAME_SPLITS
    # The least speed-up over the fastest of the peers named in `against`.
    floor: float | None = None
    against: tuple[str, ...] = ()
    # The most that evalspec may take, in multiples of its peer's time, in place of the usual rule.
    allowance: float | None = None
    every_interface: bool = False  # Whether its spec is timed as a command and in a page too.

    @property
    def description(self) -> str:
        return f"{self.size}: {self.ours.text}" if isinstance(self.ours, Spec) else self.size


Stopwatch = Callable[[Callable[[], object]], float]


@dataclass(frozen=True)
class Check:
    """A figure of evalspec alone, with its bound."""

    name: str
    description: str
    figure: Callable[[Stopwatch], float]
    unit: str
    least: float = 0
    most: float = np.inf
