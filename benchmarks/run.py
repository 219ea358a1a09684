"""Time evalspec beside the standard tools, and check that their answers agree.

    python benchmarks/run.py [NAME or group ...] [--update]

docs/speed.md gives the method. The exit status is 1 where a job failed or an answer differed.
"""

import argparse
import sys
import time
from fnmatch import fnmatch
from types import ModuleType

from speed import (
    cliffs,
    effects,
    errors,
    features,
    forecasts,
    given,
    headline,
    learners,
    mixed,
    other_families,
    page,
    reading,
    smooths,
    subgroups,
    system,
    tenfold,
    wide,
)
from speed.job import Check, Job
from speed.outcomes import Outcome
from speed.timing import Bench


def _beside_the_headline(*modules: ModuleType) -> tuple[Job | Check, ...]:
    return tuple(job for module in modules for job in module.JOBS if job not in headline.JOBS)


GROUPS = {
    "headline": headline.JOBS,
    "tenfold": tenfold.JOBS,
    "features": _beside_the_headline(features, wide, errors, effects, subgroups, given, reading),
    "models": _beside_the_headline(mixed, smooths, other_families, forecasts, learners),
    "cliffs": cliffs.JOBS,
    "system": system.JOBS,
}


def chosen(patterns: list[str]) -> dict[str, list[Job | Check]]:
    groups = {
        group: [
            job
            for job in jobs
            if not patterns or group in patterns or any(fnmatch(job.name, p) for p in patterns)
        ]
        for group, jobs in GROUPS.items()
    }
    return {group: jobs for group, jobs in groups.items() if jobs}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("names", nargs="*", help=f"groups ({', '.join(GROUPS)}), jobs, or patterns such as 'cv-*'")
    add("--list", action="store_true", help="print each job's name and spec, and run nothing")
    add("--update", action="store_true", help="rewrite these groups' tables")
    add("--alone", action="store_true", help="time evalspec without its peers, for profiling")
    add("--cpu", action="store_true", help="time CPU seconds on one core, for a busy machine")
    options = parser.parse_args()
    if unknown := [name for name in options.names if not chosen([name])]:
        parser.error(f"no group or job is called {', '.join(unknown)}; see --list")
    if options.update and (options.alone or options.cpu or set(options.names) - set(GROUPS)):
        parser.error("--update takes whole groups, without --alone or --cpu")
    return options


def main() -> int:
    options = arguments()
    groups = chosen(options.names)
    if options.list:
        for group, jobs in groups.items():
            print(group, *(f"  {job.name:28} {job.description}" for job in jobs), sep="\n")
        return 0
    bench = Bench(options.alone, options.cpu)
    bench.warm_up()
    print(page.machine(), flush=True)
    everything: list[Outcome] = []
    for group, jobs in groups.items():
        print(f"\n{group}")
        started, outcomes = time.monotonic(), []
        for job in jobs:
            outcomes.append(bench.measure(job))
            print(outcomes[-1].line(), flush=True)
        print(f"{page.summary(group, outcomes)} This took {time.monotonic() - started:.0f} s.")
        if options.update:
            page.update(group, outcomes)
        everything += outcomes
    return int(any(outcome.faults for outcome in everything))


if __name__ == "__main__":
    sys.exit(main())
