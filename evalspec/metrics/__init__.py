"""Scores of predictions. `table.py` lists them, and `metric.py` says what each record holds."""

from evalspec.metrics.metric import Deviance, Metric, Predicted, Tested
from evalspec.metrics.probabilities import LEAST_PROBABILITY
from evalspec.metrics.table import METRICS

__all__ = ["LEAST_PROBABILITY", "METRICS", "Deviance", "Metric", "Predicted", "Tested"]
