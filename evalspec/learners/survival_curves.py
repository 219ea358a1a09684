"""Survival curves of the rows that a model thinks safe, and of those that it thinks at risk."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.metrics.survival import kaplan_meier
from evalspec.results.exhibits import Plot, Series

_MOST_STEPS = 150
_LABELS = {1: ("",), 2: ("lower risk", "higher risk"), 3: ("low risk", "middle", "high risk")}


def curves_by_risk(signed: Floats, risks: Floats, weights: Floats, source: str) -> Plot:
    """`source` says where the risks come from."""
    risks = np.log(risks).round(9)
    distinct = np.unique(risks)
    edges = distinct[:-1] if len(distinct) <= 3 else np.quantile(risks, [1 / 3, 2 / 3])
    thirds = np.searchsorted(edges, risks)
    parts = [thirds == each for each in np.unique(thirds)]
    series = [
        _curve(signed[rows], weights[rows], label)
        for rows, label in zip(parts, _LABELS[len(parts)], strict=True)
    ]
    caption = f"Kaplan-Meier curves, by {source}." if len(parts) > 1 else "The Kaplan-Meier curve."
    return Plot(caption, "time", "share without the event", series, is_share=True)


def _curve(signed: Floats, weights: Floats, label: str) -> Series:
    times, lasting = kaplan_meier(signed, weights)
    kept = np.unique(np.linspace(0, len(times) - 1, _MOST_STEPS).astype(np.intp))
    return Series(np.r_[0, times[kept]], np.r_[1, lasting[kept]], label, "steps")
