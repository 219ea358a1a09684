"""Start-up, cores, scaling and memory."""

import json
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import pandas as pd

from speed import commands, data
from speed.commands import AUTOS, EVALSPEC, python
from speed.job import Check, Job, Peer, Spec, Stopwatch


def _run_autos(spec: Path) -> list[float]:
    compare, bootstrap = json.loads(python(*EVALSPEC, "run", spec, "--format", "json"))["results"]
    scores = [score["value"] for each in compare["candidates"] for score in each["scores"][:2]]
    return [*scores, bootstrap["estimates"][0]["estimate"]]


def _unanswered(*words: str, status: int = 0) -> Callable[[None], list[float]]:
    def run(_: None) -> list[float]:
        python(*words, status=status)
        return []

    return run


def _quick_exit(name: str, *words: str, status: int = 0) -> Job:
    peer = Peer("import statsmodels.api", _unanswered("-c", "import statsmodels.api"))
    ours = _unanswered(*EVALSPEC, *words, status=status)
    return Job(name, "whole process", lambda: None, ours, (peer,), allowance=1 / 3)


def _cores(name: str, size: str, table: Callable[[], pd.DataFrame], spec: str) -> Check:
    def gain(seconds: Stopwatch) -> float:
        run = partial(Spec(spec), table())
        return seconds(partial(run, jobs=1)) / seconds(partial(run, jobs=2))

    return Check(name, f"two cores against one: `{spec}`, {size}", gain, "×", least=1.6)


def _scaling(name: str, spec: str, rows: tuple[int, int], reps: tuple[int, int] = (0, 0)) -> Check:
    def growth(seconds: Stopwatch) -> float:
        less, more = (
            seconds(partial(Spec(spec + f" with reps = {b}" * bool(b)), data.survey(n, 10)))
            for n, b in zip(rows, reps, strict=True)
        )
        return more / less

    noun, (start, end) = ("rows", rows) if rows[0] < rows[1] else ("reps", reps)
    return Check(name, f"{end:,} {noun} against {start:,}: `{spec}`", growth, "×", most=12)


@cache
def _million_rows() -> Path:
    return data.saved(data.regression(1_000_000, 20), "million.parquet")


def _memory(name: str, spec: str) -> Check:
    def peak(_: Stopwatch) -> float:
        command = sys.executable, *EVALSPEC, "run", "-e", spec, "--data", _million_rows()
        return commands.peak_gigabytes(*command)

    return Check(name, f"peak of the process, 1,000,000 × 20: `{spec}`", peak, " GB", most=1.5)


JOBS = (
    Job(
        "autos",
        "whole process",
        lambda: AUTOS,
        _run_autos,
        (commands.script("autos.py"),),
        allowance=1,
    ),
    _quick_exit("help", "--help"),
    _quick_exit("syntax-error", "run", "-e", "compare y ~ ~", status=2),
    _cores(
        "cores-numpy",
        "50,000 rows",
        partial(data.survey, 50_000, 10),
        "bootstrap coef from event ~ x1..x10 with reps = 6000",
    ),
    _cores(
        "cores-python",
        "200 rows",
        partial(data.survey, 200),
        "compare curve ~ ns(x1, 3..6) by cv(10, repeats = 700)",
    ),
    _cores(
        "cores-one-fit",
        "200,000 rows, 200 levels",
        partial(data.survey, 200_000),
        "compare event ~ x1..x5 + factor(clinic) by cv(10)",
    ),
    _scaling("rows-cv", "compare y ~ x1..x10 by cv(10)", (100_000, 1_000_000)),
    _scaling("rows-logistic", "compare event ~ x1..x10 by cv(10)", (50_000, 500_000)),
    _scaling("rows-bootstrap", "bootstrap coef from y ~ x1..x10", (10_000, 100_000)),
    _scaling("reps", "bootstrap coef from y ~ x1..x10", (5000, 5000), (2000, 20_000)),
    _memory("memory-cv", "compare y ~ x1..x20 by cv(10)"),
    _memory("memory-bootstrap", "bootstrap coef from y ~ x1..x20 with reps = 200"),
)
