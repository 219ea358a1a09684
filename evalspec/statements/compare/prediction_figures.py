"""How the winner's held-out predictions compare with the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.survival_curves import curves_by_risk
from evalspec.presentation import exhibits
from evalspec.presentation.blocks import Figure, Row, TableBlock, number_column
from evalspec.presentation.charts import COLOURS, Axis, Chart, Layer, Line, Points, cloud, padded
from evalspec.presentation.numbers import percent
from evalspec.presentation.prose import name
from evalspec.results.common import Outcome
from evalspec.statements.compare.in_time import forecasts_figure
from evalspec.statements.compare.result import CompareResult, Predictions
from evalspec.statements.compare.scores import criterion_words

_ROC_POINTS = 200
_MOST_CLASSES = 10
_RARE = 0.2  # For a rarer event, a ROC curve hides how many of the alarms are false.
_SHARE = (-0.02, 1.02)
_DIAGONAL = Line([0, 1], [0, 1], None)


def blocks(result: CompareResult) -> Iterator[Figure | TableBlock]:
    predictions = result.predictions()
    if predictions is None or not len(predictions.observed):
        return
    source = name(result.winner.label)
    measure = None if predictions.measure is None else result.measures[predictions.measure]
    if measure is None:
        source += ", on the rows that it was fitted to"
    elif not measure.is_bare:
        source += f", held out by {criterion_words(measure)}"
    classes = result.winner.outcome.classes
    if result.winner.outcome.is_censored:
        held_out = predictions.observed, predictions.predicted, predictions.weights
        (figure,) = exhibits.figures([curves_by_risk(*held_out, "risk")])
        yield replace(figure, caption=f"{figure.caption} The risks are those of {source}.")
        return
    if not classes:
        yield _scatter(predictions, name(result.response), source)
        yield from forecasts_figure(result, predictions, source)
        return
    # Rounded, so that rounding error breaks no tie between classes.
    chances = predictions.predicted.round(12)
    if chances.ndim == 1:
        chances = np.column_stack([1 - chances, chances])
    observed, weights = predictions.observed.astype(np.intp), predictions.weights
    commonest = np.argsort(-np.bincount(observed, minlength=len(classes)), kind="stable")
    events = [1] if len(classes) == 2 else sorted(commonest[:COLOURS])
    contests = {
        _event(result.winner.outcome, event): (observed == event, chances[:, event], weights)
        for event in events
        if 0 < (observed == event).sum() < len(observed)
    }
    if contests and predictions.form != "class":
        yield _roc(contests, source)
        if len(classes) == 2 and (share := weights @ observed / weights.sum()) < _RARE:
            yield _precision_recall(contests, float(share), source)
        if predictions.form != "score":
            yield _calibration(contests, source)
    if predictions.classes is None and predictions.form == "score":
        return
    said = chances.argmax(axis=1) if predictions.classes is None else predictions.classes
    counted = weights if result.weights else None
    shown = np.sort(commonest[:_MOST_CLASSES])
    rows = predictions.rows or len(observed)
    yield _confusion(observed, said.astype(np.intp), counted, classes, shown, source, rows)


def _event(outcome: Outcome, event: int) -> str:
    """`true` and `1` say nothing without the column that they are of."""
    label = outcome.classes[event]
    if len(outcome.classes) > 2:
        return name(label)
    return name(outcome.response) + ("" if label == "true" else f" = {name(label)}")


def _scatter(predictions: Predictions, response: str, source: str) -> Figure:
    observed, predicted = predictions.observed, predictions.predicted
    low, high = float(observed.min()), float(observed.max())
    near_low, near_high = padded(low, high, share=1)
    near = (predicted >= near_low) & (predicted <= near_high)
    points, admission = cloud(predicted[near], observed[near])
    if not near.all():
        admission += f" Predictions off the scale: {(~near).sum():,}."
    axes = Axis(f"predicted {response}"), Axis(f"observed {response}")
    return Figure(
        Chart(*axes, [Line([low, high], [low, high], None), points]),
        f"The truth against the predictions of {source}.{admission}",
        f"Scatter plot of observed against predicted {response}, with the line of equality.",
    )


Contests = dict[str, tuple[Bools, Floats, Floats]]  # By class: is it that, its chance, the weight.


def roc_curve(is_event: Bools, chances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rate at each threshold, from the highest down."""
    _, thresholds = np.unique(-chances, return_inverse=True)
    false, true = (
        np.bincount(thresholds, weights * rows).cumsum() for rows in (~is_event, is_event)
    )
    return np.append(0, false / false[-1]), np.append(0, true / true[-1])


def _roc(contests: Contests, source: str) -> Figure:
    layers: list[Layer] = [_DIAGONAL]
    for colour, (label, contest) in enumerate(contests.items()):
        false, true = roc_curve(*contest)
        # Points at even distances along the curve, which ends at (1, 1).
        kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, 2 * _ROC_POINTS)))
        layers.append(Line(false[kept], true[kept], colour, label * (len(contests) > 1)))
    axes = (Axis(f"{kind} positive rate", "percent", _SHARE) for kind in ("false", "true"))
    caption = f"ROC curve for {_events(contests)}, from {source}. The diagonal is chance."
    alt = f"Line chart of the true against the false positive rate for {_events(contests)}."
    return Figure(Chart(next(axes), next(axes), layers), caption, alt)


def precision_recall_curve(
    is_event: Bools, chances: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The recall and the precision at each threshold, from the highest down."""
    false, true = (each[1:] for each in roc_curve(is_event, chances, weights))
    hits = true * weights[is_event].sum()
    return true, hits / (hits + false * weights[~is_event].sum())


def _precision_recall(contests: Contests, share: float, source: str) -> Figure:
    ((label, contest),) = contests.items()
    recall, precision = precision_recall_curve(*contest)
    travelled = recall + np.abs(np.diff(precision, prepend=precision[0])).cumsum()
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], 2 * _ROC_POINTS)))
    layers: list[Layer] = [Line([0, 1], [share, share], None), Line(recall[kept], precision[kept])]
    axes = Axis("recall", "percent", _SHARE), Axis("precision", "percent", _SHARE)
    caption = f"Precision against recall for {label}, from {source}. The level line is chance."
    alt = f"Line chart of the share of alarms that are true against the share of {label} caught."
    return Figure(Chart(*axes, layers), caption, alt)


def calibration_curve(is_event: Bools, chances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean prediction and the share of events, in up to ten bins of about equal size."""
    count = int(np.clip(len(chances) // 20, 2, 10))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    totals = np.bincount(bins, weights)
    filled = totals > 0
    predicted, observed = (
        np.bincount(bins, weights * each)[filled] for each in (chances, is_event)
    )
    return predicted / totals[filled], observed / totals[filled]


def _calibration(contests: Contests, source: str) -> Figure:
    layers: list[Layer] = [_DIAGONAL]
    for colour, (label, contest) in enumerate(contests.items()):
        x, y = calibration_curve(*contest)
        layers += [Line(x, y, colour, label * (len(contests) > 1)), Points(x, y, colour)]
    axes = (
        Axis("predicted probability", "percent", _SHARE),
        Axis("observed share", "percent", _SHARE),
    )
    caption = f"Calibration for {_events(contests)}, from {source}. The diagonal is perfect."
    alt = f"Line chart of the observed against the predicted share of {_events(contests)}."
    return Figure(Chart(*axes, layers), caption, alt)


def _events(contests: Contests) -> str:
    return next(iter(contests)) if len(contests) == 1 else "each class against the rest"


def _confusion(
    observed: Ints,
    predicted: Ints,
    weights: Floats | None,
    classes: tuple[str, ...],
    shown: Ints,
    source: str,
    tested: int,
) -> TableBlock:
    size = len(classes)
    counts = np.bincount(observed * size + predicted, weights, size * size).reshape(size, size)
    times = len(observed) / tested

    def text(count: float) -> str:
        if weights is not None:
            return percent(count / counts.sum(), 1)
        return f"{count / times:,.{int((counts % times).any())}f}"

    columns = [
        number_column(name(classes[at]), [*map(text, counts[shown, at])], "predicted", strong=row)
        for row, at in enumerate(shown)
    ]
    totals = counts.sum(axis=1)
    right = [percent(counts[at, at] / totals[at] if totals[at] else None) for at in shown]
    columns.append(number_column("correct", right, minor=True))
    footnotes = [f"The classes in {len(observed):,} predictions of {source}."]
    if times > 1:
        often = f"{times:.0f} times" if times % 1 == 0 else f"about {times:.1f} times"
        footnotes = [
            f"The classes that {tested:,} rows were given by {source}. Each row was tested "
            f"{often}, and counts once, by its average."
        ]
    if len(shown) < size:
        footnotes.append(f"Of {size:,} classes, these are the {len(shown)} commonest.")
    rows = [Row(name(classes[at])) for at in shown]
    return TableBlock("Confusion table", "Observed", rows, columns, footnotes)
