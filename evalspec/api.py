"""The Python interface."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalspec.errors import EvalspecError, SourceText

if TYPE_CHECKING:
    from evalspec.plan.rows.catalog import OutsideData
    from evalspec.report import Report


def run(
    spec: str | Path,
    data: OutsideData = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: str = "auto",
    models: Mapping[str, Any] | None = None,
) -> Report:
    """Run a spec, given as its text (`str`) or as a file (`Path`).

    `data` is a DataFrame, a path, or a dict of them by name. `seed` replaces the spec's own.
    `models` gives scikit-learn estimators the names by which formulas call them.
    A mistake in the spec or the data raises `EvalspecError`. A false `expect` does not: see
    `report.unmet`.
    """
    from evalspec.syntax import parse_past_mistakes, read_source

    if not isinstance(spec, str | Path):
        message = f"the spec must be text or a Path, not {type(spec).__name__}"
        raise EvalspecError(message, hint='the spec comes first: `run("fit y ~ x", data=frame)`')
    source = read_source(spec) if isinstance(spec, Path) else SourceText(spec)
    parsed = parse_past_mistakes(source)

    # Imported after parsing, so that a syntax error does not wait for pandas.
    from evalspec.report import Report
    from evalspec.session import Session

    folder = spec.parent if isinstance(spec, Path) else None
    with Session(data, seed, jobs, scheduler, engine, folder=folder, models=models) as session:
        return Report(session.run(parsed))
