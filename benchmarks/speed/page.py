"""The tables of docs/speed.md, each between a pair of comments that name its group."""

import os
import platform
import re
import shutil
import statistics
import subprocess
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
from threadpoolctl import threadpool_info

from speed.outcomes import MEAN_RATIO, Outcome, Race, Reading, Timing, duration, times

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
_LIBRARIES = ("evalspec", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "arch")
_R_VERSIONS = """
    have <- Filter(function(p) nzchar(system.file(package = p)), c("boot", "glmnet", "leaps"))
    cat("R ", format(getRversion()), " (", basename(extSoftVersion()["BLAS"]), ")", sep = "")
    for (p in have) cat(",", p, format(packageVersion(p)))
"""


@cache
def machine() -> str:
    """The hardware and the versions."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    # NumPy and SciPy may each bring a BLAS, and Apple's is not listed at all.
    blas = {
        f"{pool['internal_api']} with {pool.get('architecture', 'default')} kernels"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    r = "no R"
    if shutil.which("Rscript"):
        r = subprocess.check_output(["Rscript", "-e", _R_VERSIONS], text=True)
    return (
        f"{joblib.cpu_count()} cores of {named[1] if named else platform.machine()}, "
        f"{memory:.0f} GiB, {platform.system()}; {', '.join(sorted(blas)) or 'system BLAS'}; "
        f"Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in _LIBRARIES)}; {r}."
    )


def summary(outcomes: Sequence[Outcome]) -> str:
    """The count of targets met, the headline jobs' geometric means, and the peers left out."""
    judged = [
        each for each in outcomes if isinstance(each, Reading) or each.standard or each.faults
    ]
    met = sum(not (each.misses or each.faults) for each in judged)
    sentences = [f"{met} of {len(judged)} meet their targets."] if judged else []
    if races := [each for each in outcomes if isinstance(each, Race) and each.named]:
        named = statistics.geometric_mean(each.ratio(each.named) for each in races)
        tools = statistics.geometric_mean(each.ratio(each.standard) for each in races)
        sentences.append(
            f"The geometric mean of {len(races)} headline jobs is {times(named)} over their named "
            f"peers (the target is {MEAN_RATIO:g}×), and {times(tools)} over the fastest standard "
            "tools."
        )
    if absent := sorted({name for each in outcomes for name in each.left_out}):
        sentences.append(f"Left out, as not installed: {', '.join(absent)}.")
    return " ".join(sentences)


def update(group: str, outcomes: Sequence[Outcome]) -> None:
    races = [_race_row(each) for each in outcomes if isinstance(each, Race)]
    readings = [_reading_row(each) for each in outcomes if isinstance(each, Reading)]
    parts = [summary(outcomes), *(_table(rows) for rows in (races, readings) if rows)]
    parts.append(f"Measured by `python benchmarks/run.py {group}` on {machine()}")
    opening, closing = f"<!-- {group} -->", f"<!-- end of {group} -->"
    before, rest = PAGE.read_text(encoding="utf-8").split(opening)
    text = "\n\n".join([before + opening, *parts, closing + rest.split(closing)[1]])
    PAGE.write_text(text, encoding="utf-8")


def _race_row(race: Race) -> dict[str, str]:
    def against(peer: Timing | None) -> str:
        return f"**{times(race.ratio(peer))}** {peer}" if peer else ""

    row = {"job": f"`{race.job.name}`", "size": race.job.size, "evalspec": duration(race.ours)}
    if race.job.floor:
        row |= {"named peer": against(race.named), "floor": f"{race.job.floor:g}×"}
    return row | {
        "fastest standard tool": against(race.standard),
        "expert's loop": against(race.expert),
        "falls short": _shortfalls(race),
    }


def _reading_row(reading: Reading) -> dict[str, str]:
    return {
        "job": f"`{reading.job.name}`",
        "measures": reading.job.description,
        "figure": reading.figure,
        "target": reading.target,
        "falls short": _shortfalls(reading),
    }


def _shortfalls(outcome: Outcome) -> str:
    return "; ".join([*outcome.misses, *outcome.faults]).replace("|", r"\|")


def _table(rows: list[dict[str, str]]) -> str:
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [names, ["---"] * len(names), *([row[name] for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
