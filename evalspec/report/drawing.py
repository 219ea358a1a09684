"""A chart, drawn by matplotlib."""

import io
import re
import sys
import threading
from collections.abc import Sequence
from datetime import UTC
from typing import Any, Literal

import matplotlib.dates
import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.figure import Figure

from evalspec.host import ignoring_warnings
from evalspec.presentation.charts import (
    Axis,
    Band,
    Chart,
    Histogram,
    Layer,
    Line,
    Points,
    Ranges,
    Ribbon,
    Rule,
)
from evalspec.presentation.labels import told_apart
from evalspec.presentation.numbers import exact
from evalspec.presentation.prose import plain, shortened

# Stands for the colour of the text around the figure.
INK = "#010101"
# Okabe and Ito's hues, at a lightness that shows on both white and black.
_PALETTE = ("#2b83c6", "#d9661a", "#0f9d76", "#c76aa3", "#b08d0b", "#7f8791")
_DASHES = ("-", (0, (4, 1.6)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (8, 2)))
_DOTS = "osDPXh"
_SHAPES: dict[str, dict[str, Any]] = {
    "cloud": {"marker": "o", "markersize": 3.6, "alpha": 0.55},
    "ring": {"marker": "o", "markersize": 5, "markerfacecolor": "none", "markeredgewidth": 1.2},
    "star": {"marker": "*", "markersize": 14, "zorder": 5},
    "up": {"marker": "^", "markersize": 7},
    "down": {"marker": "v", "markersize": 7},
    "left": {"marker": "<", "markersize": 7},
    "right": {"marker": ">", "markersize": 7},
}
_WIDTH, _HEIGHT = 4.5, 3.0  # Inches: legible on a phone, and two fit side by side on a page.
_LEGEND_CHARACTERS = 54
_KEY_WIDTH = 44
_NARROW_CATEGORY = 26  # Characters. Beyond so many, a label takes two lines, and the figure widens.
_CATEGORY_WIDTH = 38
_CHARACTER, _LINE = 0.07, 0.16  # Inches.
_ROUND = "0000-01-01T00:00:00"
_DAYS = (-700_000, 2_900_000)  # Within the years that Python's dates have.
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.hashsalt": "evalspec",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.spines.bottom": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": INK,
    "grid.alpha": 0.11,
    "grid.linewidth": 0.7,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "legend.borderaxespad": 0.1,
    "lines.markeredgewidth": 0,
}
# matplotlib reads its settings from one table for the whole process. Ours are in it only while
# this lock is held, and the user's are put back afterwards.
_SETTINGS = threading.Lock()
# The reader's browser sets the text, so a glyph that matplotlib's font lacks is no loss.
_NO_GLYPH = "Glyph|Matplotlib currently does not support"


def draw(chart: Chart) -> str:
    """matplotlib's own SVG for a chart."""
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    return _saved(chart, format="svg", transparent=True, metadata=metadata).decode()


def printed(chart: Chart, format: Literal["pdf", "png"], dpi: int = 72) -> bytes:
    """A chart for paper."""
    metadata = {"CreationDate": None} if format == "pdf" else {}
    return _saved(chart, format=format, dpi=dpi, metadata=metadata)


def _saved(chart: Chart, **options: Any) -> bytes:
    with _SETTINGS, matplotlib.style.context(["default", _STYLE]), ignoring_warnings(_NO_GLYPH):
        output = io.BytesIO()
        _figure(chart).savefig(output, **options)
    return output.getvalue()


def _figure(chart: Chart) -> Figure:
    labels = [plain(getattr(layer, "label", "")) for layer in chart.layers]
    keys = [_text(key, _KEY_WIDTH) for key in told_apart([*filter(None, labels)], _KEY_WIDTH)]
    columns = max(1, _LEGEND_CHARACTERS // (max(map(len, keys), default=0) + 7))
    categories = _categories(chart.y.categories)
    margin = max((len(line) for label in categories for line in label.split("\n")), default=0)
    rows, pitch = len(categories), 0.2 + _LINE * any("\n" in label for label in categories)
    width = _WIDTH + _CHARACTER * max(0, margin - _NARROW_CATEGORY)
    height = max(1.5, 0.9 + pitch * rows, min(_HEIGHT, 0.9 + 0.4 * rows)) if rows else _HEIGHT
    extra_lines = max(0, (len(keys) - 1) // columns - 1)
    figure = Figure((width, height + _LINE * extra_lines), layout="constrained")
    axes = figure.add_subplot()
    artists = [_layer(axes, layer) for layer in chart.layers]
    if chart.x.scale == "log":
        axes.set_xscale("log")
    if chart.x.limits:
        axes.set_xlim(chart.x.limits)
    if chart.y.limits:
        axes.set_ylim(chart.y.limits)
    _ruler(axes.xaxis, chart.x, room=50 - min(margin, _NARROW_CATEGORY))
    if categories:
        axes.set_yticks(range(rows), categories)
        axes.set_ylim(rows - 0.5, -0.5)
    else:
        _ruler(axes.yaxis, chart.y, room=40)
    if keys:
        handles = [artist for artist, label in zip(artists, labels, strict=True) if label]
        figure.legend(handles, keys, loc="outside upper right", ncols=columns)
    return figure


def _layer(axes: Axes, layer: Layer) -> Artist:
    style: dict[str, Any]
    match layer:
        case Line():
            width, order = {None: (0.9, 2), 0: (2.1, 3)}.get(layer.colour, (1.5, 2))
            style = {"linestyle": _DASHES[layer.colour or 0], "linewidth": width, "zorder": order}
            return axes.plot(layer.x, layer.y, **_paint(layer.colour), **style)[0]
        case Points():
            dot = {"marker": _DOTS[layer.colour or 0], "markersize": 5.5 - bool(layer.colour)}
            style = _paint(layer.colour) | _SHAPES.get(layer.shape, dot)
            if layer.colour is None:
                style["alpha"] = 0.3 if layer.shape == "cloud" else 1
            return axes.plot(layer.x, layer.y, linestyle="none", **style)[0]
        case Ranges():
            # One broken line is far smaller in SVG than a line for each range.
            gaps = np.full(np.size(layer.at), np.nan)
            at = np.column_stack([layer.at, layer.at, gaps]).ravel()
            ends = np.column_stack([layer.low, layer.high, gaps]).ravel()
            x, y = (ends, at) if layer.along == "x" else (at, ends)
            style = {"alpha": 0.75, "linewidth": 1.3, **_paint(layer.colour)}
            return axes.plot(x, y, **style)[0]
        case Ribbon():
            style = {"alpha": 0.18, "linewidth": 0, **_paint(layer.colour)}
            return axes.fill_between(layer.x, layer.low, layer.high, **style)
        case Histogram():
            return axes.stairs(layer.heights, layer.edges, fill=True, color=_PALETTE[0], alpha=0.7)
        case Rule():
            rule = axes.axvline if layer.axis == "x" else axes.axhline
            return rule(
                layer.at, **_paint(layer.colour), linewidth=1 if layer.colour is None else 2
            )
        case Band():
            return axes.axvspan(layer.low, layer.high, color=INK, alpha=0.1, linewidth=0, zorder=0)


def _paint(colour: int | None) -> dict[str, Any]:
    return {"color": INK, "alpha": 0.4} if colour is None else {"color": _PALETTE[colour]}


def _categories(labels: Sequence[str]) -> list[str]:
    texts = [_text(label, sys.maxsize) for label in labels]
    return [_broken(text) for text in told_apart(texts, 2 * _CATEGORY_WIDTH - 8)]


def _broken(text: str) -> str:
    """In two lines if it is long, broken between words as near its middle as may be."""
    if len(text) <= _NARROW_CATEGORY:
        return text
    joints = [match.end() for match in re.finditer(r"[ _:(\[]", text)]
    fitting = [at for at in joints if max(at, len(text) - at) <= _CATEGORY_WIDTH]
    spaces = [at for at in fitting if text[at - 1] == " " and "=" not in text[at - 2 : at + 1]]
    half = min(spaces or fitting, key=lambda at: abs(2 * at - len(text)), default=len(text) // 2)
    return f"{text[:half].rstrip()}\n{text[half:]}"


def _ruler(ruler: Ruler, axis: Axis, room: int) -> None:
    """Label an axis that has room for so many characters."""
    ruler.set_label_text(_text(axis.label, max(room, 30)))
    ruler.set_minor_locator(ticker.NullLocator())
    low, high = ruler.get_view_interval()
    if axis.scale == "date":
        ruler.set_ticks(*_date_ticks(low, high))
        return
    if axis.scale == "log" and high > 10 * low:
        locator: ticker.Locator = ticker.LogLocator(
            numticks=6, subs=(1,) if high > 300 * low else (1, 3)
        )
    else:
        locator = ticker.MaxNLocator(7, steps=[1, 2, 5, 10], integer=axis.scale == "whole")
    ticks = [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]
    labels = _tick_labels(ticks, axis)
    # Labels as long as timestamps would run into each other.
    length = sum(len(label) + 2 for label in labels)
    step = 1 + length // (room + 1) if ruler is ruler.axes.xaxis else 1
    ruler.set_ticks(ticks[::step], labels[::step])


def _date_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    """At round dates, each written down to the first part that tells it from its neighbours."""
    dates: Any = matplotlib.dates  # It has no annotations.
    shift = dates.date2num(np.datetime64(0, "D"))  # A user may have moved matplotlib's epoch.
    ends = np.clip([low, high], *_DAYS) + shift
    locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=6)
    ticks = np.array(locator.tick_values(*dates.num2date(ends, UTC))) - shift
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    texts = [str(np.datetime64(round(tick * 86_400), "s")) for tick in ticks]
    length = next(n for n in (4, 7, 10, 16, 19) if all(t[n:] == _ROUND[n:] for t in texts))
    step = 1 + (min(length, 10) + 2) * len(texts) // 60
    return ticks[::step].tolist(), [text[:length].replace("T", "\n") for text in texts[::step]]


def _tick_labels(ticks: Sequence[float], axis: Axis) -> list[str]:
    if axis.scale == "percent":
        return [f"{tick:.0%}" for tick in ticks]
    largest = max(map(abs, ticks), default=0)
    if axis.scale != "log":
        ticks = [tick if abs(tick) > 1e-12 * largest else 0 for tick in ticks]
        if 2e6 <= largest < 1e10:
            return [f"{exact(tick / 1e6, 10)}M" if tick else "0" for tick in ticks]
    labels = [exact(tick, 15 if largest >= 1e10 else 12) for tick in ticks]
    # A year has no comma.
    return [label.replace(",", "") for label in labels] if largest < 1e4 else labels


def _text(prose: str, most: int) -> str:
    # XML cannot hold these two, even as references.
    text = plain(prose).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
    return shortened(text, most)
