"""Jobs that are timed as whole processes, imports included, beside an equivalent script."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from speed import data
from speed.job import Peer

EVALSPEC = ("-m", "evalspec")
AUTOS = Path(__file__).parents[2] / "examples" / "autos.eval"
# A child's peak counts that of its parent, so a small process stands between it and this one.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def python(*words: object, status: int = 0) -> str:
    """The standard output of a new Python process, which must end with `status`."""
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != status:
        raise subprocess.CalledProcessError(done.returncode, command, stderr=done.stderr)
    return done.stdout


def peak_gigabytes(*command: object) -> float:
    return int(python("-c", _PEAK, *command)) * _PEAK_UNIT / 1e9


def keep_bytecode() -> None:
    """Where Python may not cache bytecode, give new processes a temporary cache, and fill it.

    Otherwise a process's time would be mostly that of compiling its libraries.
    """
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = data.scratch().name
        python("-c", "import statsmodels.api, sklearn.linear_model")
        python(*EVALSPEC, "--help")
        render_on(table_file(200), blocks=1)
        python(*EVALSPEC, "run", AUTOS)


def script(name: str, *words: object) -> Peer:
    """A script of scripts/, which takes the job's path and prints its answer."""
    file = Path(__file__).with_name("scripts") / name
    return Peer("script", lambda path: [float(x) for x in python(file, path, *words).split()])


def interfaces(spec: str, table: pd.DataFrame) -> dict[str, Callable[[], object]]:
    """The spec on a Parquet file: by `evalspec run`, and in a page that has all its figures."""
    file = data.saved(table, "table.parquet")
    page = file.with_suffix(".md")
    page.write_text(f'```eval\ndata "{file.name}"\n{spec}\n```\n')
    return {
        "command": partial(python, *EVALSPEC, "run", "-e", spec, "--data", file),
        "page": partial(python, *EVALSPEC, "render", page, "--root", page.parent),
    }


def table_file(rows: int) -> Path:
    return data.saved(data.regression(rows, 5), f"table-{rows}.csv")


def run_on(table: Path, terms: str = "poly(x1, 1..3) + x2") -> list[float]:
    """One comparison, by the command line."""
    spec = f"compare y ~ {terms} by cv(folds = fold)"
    report = python(*EVALSPEC, "run", "-e", spec, "--data", table, "--format", "json")
    candidates = json.loads(report)["results"][0]["candidates"]
    return [min(candidate["scores"][0]["value"] for candidate in candidates)]


def render_on(table: Path, blocks: int) -> list[float]:
    """A page of such comparisons, each of a table and a verdict, by `evalspec render`."""
    page = table.with_suffix(".md")
    text = f'```eval\ndata "{table.name}"\n```\n'
    for block in range(blocks):
        text += (
            f"\n```eval\ncompare y ~ poly(x{1 + block % 5}, 1..3) + x{1 + (block + 1) % 5}\n"
            "by cv(folds = fold) with show = [verdict, table]\n```\n\nBest: `eval round(cv, 6)`\n"
        )
    page.write_text(text)
    rendered = python(*EVALSPEC, "render", page, "--root", page.parent)
    return [float(value) for value in re.findall(r"Best: ([\d.]+)", rendered)]
