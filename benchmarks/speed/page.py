"""The tables of results, each between a pair of comments that name its group."""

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

from speed.headline import AGAINST_R
from speed.outcomes import Outcome, Race, Reading, Timing, duration, times

_HEADLINES = ("headline", "tenfold")  # The groups that the manual has.
_MANUAL = Path(__file__).parents[2] / "docs" / "speed.md"
_RESULTS = Path(__file__).parents[1] / "results.md"
_LIBRARIES = ("evalspec", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "arch")
_R_VERSIONS = """
    peers <- c("glmnet", "leaps", "lme4", "glmmTMB", "mgcv", "survival")
    have <- Filter(function(p) nzchar(system.file(package = p)), peers)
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


def summary(group: str, outcomes: Sequence[Outcome]) -> str:
    """The headline jobs' geometric means, and the peers left out."""
    races = [each for each in outcomes if isinstance(each, Race) and each.standard]
    sentences = []
    if group in _HEADLINES:
        first = [each.ratio(each.standard) for each in races if not _is_against_r(each)]
        others = [each.ratio(each.in_r) for each in races if _is_against_r(each)]
        sentences = [
            f"The geometric mean of the {place} {len(ratios)} jobs is "
            f"{times(statistics.geometric_mean(ratios))} {peer}."
            for place, ratios, peer in [
                ("first", first, "the fastest standard tool"),
                ("last", others, "R"),
            ]
            if ratios and None not in ratios
        ]
    if absent := sorted({name for each in outcomes for name in each.left_out}):
        sentences.append(f"Left out, as not installed: {', '.join(absent)}.")
    return " ".join(sentences)


def update(group: str, outcomes: Sequence[Outcome]) -> None:
    races = [_race_row(each, group in _HEADLINES) for each in outcomes if isinstance(each, Race)]
    readings = [_reading_row(each) for each in outcomes if isinstance(each, Reading)]
    tables = (_table(rows) for rows in (races, readings) if rows)
    parts = [*tables, *filter(None, [summary(group, outcomes)])]
    page = _MANUAL if group in _HEADLINES else _RESULTS
    text = page.read_text(encoding="utf-8")
    text = _filled(_filled(text, group, parts), "machine", [f"Measured on {machine()}"])
    page.write_text(text, encoding="utf-8")


def _filled(text: str, name: str, parts: list[str]) -> str:
    opening, closing = f"<!-- {name} -->", f"<!-- end of {name} -->"
    return "\n\n".join([text.split(opening)[0] + opening, *parts, closing + text.split(closing)[1]])


def _is_against_r(race: Race) -> bool:
    return race.job.name.removesuffix("-10") in AGAINST_R


def _race_row(race: Race, is_brief: bool) -> dict[str, str]:
    def against(peer: Timing | None) -> str:
        return f"**{times(race.ratio(peer))}** {peer}" if peer else ""

    row = {"job": f"`{race.job.name}`", "size": race.job.size, "evalspec": duration(race.ours)}
    if is_brief:
        in_r = race.in_r if _is_against_r(race) else None
        row |= {"fastest standard tool": against(race.standard), "R": against(in_r)}
        return row | {each.name: duration(each.seconds) for each in race.interfaces}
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
    names = [name for name in max(rows, key=len) if any(row.get(name) for row in rows)]
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
