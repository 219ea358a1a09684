"""Gives any of statsmodels' results the report's figures, and its way with new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodResultsWrapper
from statsmodels.base.wrapper import populate_wrapper

from evalspec.arrays import Floats
from evalspec.errors import EvalspecError
from evalspec.learners.fit import Account, Fit
from evalspec.learners.prediction import NewRows
from evalspec.pickling import Portable
from evalspec.results.common import Uncertainty
from evalspec.student import critical, two_sided_p


def as_frame(rows: Any) -> Any:
    """New rows as a frame: a dict or a Series may be columns, or one row. None for an array."""
    if isinstance(rows, pd.Series):
        return rows.to_frame() if isinstance(rows.name, str) else pd.DataFrame([dict(rows)])
    if isinstance(rows, Mapping):
        return pd.DataFrame(dict(rows) if any(map(np.ndim, rows.values())) else [dict(rows)])
    return rows if hasattr(type(rows), "columns") else None  # As any frame has.


@dataclass(frozen=True)
class Provenance(Portable):
    """What results were made from. statsmodels' own state must stay within reach of `pickle`."""

    fit: Fit
    account: Account

    def predict(self, frame: Any) -> pd.Series | pd.DataFrame:
        inputs, index = self.account.inputs_of(frame)
        with np.errstate(all="ignore"):
            found = self.fit.predict(NewRows(inputs, len(index))).centre
        if found.ndim == 2:
            return pd.DataFrame(found, index, self.account.outcome.classes)
        return pd.Series(found, index)


class Reported:
    """Stands before a class of statsmodels' results, among the bases of ours."""

    source: Provenance
    dfs: pd.Series  # Of each parameter's t distribution.
    params: Floats
    bse: Floats

    @property
    def llf(self) -> float:
        return self.source.account.criteria.get("log_likelihood", np.nan)

    @property
    def aic(self) -> float:
        return self.source.account.criteria.get("aic", np.nan)

    @property
    def bic(self) -> float:
        return self.source.account.criteria.get("bic", np.nan)

    @property
    def pvalues(self) -> Floats:
        return two_sided_p(self.dfs.to_numpy(), self.params / self.bse)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        margin = critical(self.dfs.to_numpy(), 1 - alpha) * self.bse
        return np.column_stack([self.params - margin, self.params + margin])

    def get_prediction(self, *given: Any, **options: Any) -> Any:
        hint = "for intervals, put a `predict` statement after the `fit`"
        raise EvalspecError("this model has no `get_prediction` for a frame", hint=hint)


class _OfLibrary(Reported):
    """statsmodels would take a frame's columns for the design's, whatever their names."""

    kind: Any

    def predict(self, *given: Any, **options: Any) -> Any:
        if (frame := _new_rows(given, options)) is None:
            return self.kind.predict(self, *given, **options)
        if len(given) + len(options) > 1:
            hint = "give the frame alone, or the design's columns as an array"
            raise EvalspecError("this model's `predict` takes no options with a frame", hint=hint)
        return self.source.predict(frame)

    def get_prediction(self, *given: Any, **options: Any) -> Any:
        if _new_rows(given, options) is not None:
            return super().get_prediction(*given, **options)
        return self.kind.get_prediction(self, *given, **options)

    def summary(self, *given: Any, **options: Any) -> Any:
        return with_cautions(self.kind.summary(self, *given, **options), self.source.account)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made on demand, so `pickle` cannot find that by name."""
        return _blank, (self.kind,), vars(self)


def _new_rows(given: tuple[Any, ...], options: dict[str, Any]) -> Any:
    rows = options.get("exog", given[0] if given else None)
    return as_frame(rows) if options.get("transform", True) else None


@cache
def reporting(kind: type) -> Any:
    """A class of statsmodels' results, made to agree with the report."""
    return type(kind.__name__, (_OfLibrary, kind), {"kind": kind})


def _blank(kind: type) -> Any:
    return object.__new__(reporting(kind))


def with_cautions(summary: Any, account: Account) -> Any:
    """statsmodels has two classes of summary, which take a footnote each in its own way."""
    if hasattr(summary, "add_text"):
        for caution in account.cautions:
            summary.add_text(caution)
    elif account.cautions:
        summary.add_extra_txt([*filter(None, [summary.extra_txt]), *account.cautions])
    return summary


def describe_errors(results: Any, errors: Uncertainty) -> None:
    """Tells statsmodels' tests and summaries the degrees of freedom, and the kind of error."""
    results.use_t = bool(np.isfinite(errors.df))
    if results.use_t:
        results.df_resid_inference = errors.df
    if not errors.is_classical:
        results.cov_type = "robust"
        results.cov_kwds = {"description": f"These are {errors.description}."}


class NamedResults(LikelihoodResultsWrapper):  # type: ignore[misc]
    """Gives results the names of their coefficients."""


populate_wrapper(NamedResults, Reported)  # Else it would call statsmodels' own `conf_int`.
