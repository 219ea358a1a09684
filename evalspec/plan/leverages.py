"""Refuses absorbed categories that are too large for leverages, before any model is fitted."""

from contextlib import suppress

from evalspec.errors import FitError, Span
from evalspec.learners.absorbed.model import AbsorbedModel
from evalspec.learners.learner import Learner
from evalspec.limits import LimitError
from evalspec.resampling.samples import Sample


def check_leverages(learner: Learner, sample: Sample, span: Span, for_loo: bool = False) -> None:
    if isinstance(learner, AbsorbedModel):
        try:
            with suppress(FitError):  # That is for the fit to report.
                learner.check_leverages(sample, for_loo)
        except LimitError as error:
            raise LimitError(error.message, span, error.hint) from None
