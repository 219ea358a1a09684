"""Checks `cv`, `loo` and `holdout` against the rows and their declared structure."""

from dataclasses import replace

import numpy as np

from evalspec import limits
from evalspec.arrays import numbered
from evalspec.criteria.criterion import Criterion
from evalspec.criteria.forecasts import Windows
from evalspec.criteria.held_out import CrossValidation
from evalspec.errors import EvalspecError, FitError, counted, listed
from evalspec.plan.candidates import Candidates, Request
from evalspec.plan.criteria import forecasts
from evalspec.plan.criteria.condition import rows_meeting
from evalspec.plan.criteria.other_table import bind_other_table
from evalspec.plan.criteria.own_metrics import why_unranked
from evalspec.plan.rows.frame import in_order_of_appearance
from evalspec.plan.rows.setting import declared
from evalspec.resampling import splits
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import (
    constant,
    flag,
    name_of,
    share,
    whole_number,
)
from evalspec.syntax.writing import written
from evalspec.tables import match_name

_DEFAULT_SHARE = 0.2


def bind_cv(request: Request) -> Criterion:
    given, rows = request.given, request.candidates.frame.rows
    folds = whole_number(given["k"], "the number of folds", least=2) if "k" in given else None
    shuffle = flag(given["shuffle"], "`shuffle`") if "shuffle" in given else None
    gap = whole_number(given["gap"], "`gap`", least=0) if "gap" in given else None
    if rows.times is not None and (shuffle or "folds" in given):
        message = "must train on the past only, since `time` is declared"
        raise request.refuse(message, "remove `shuffle` and `folds`")
    forecasts.need_time(request)
    if "horizon" in given:
        return forecasts.bind_origins(request)
    if "folds" in given:
        splitter: splits.Splitter = _given_folds(request, folds, shuffle)
        how = f" with the folds given in `{written(given['folds'])}`"
    else:
        splitter = splits.KFold(folds, shuffle is not False, gap or 0, *forecasts.spans(request))
        how = _how_split(request, shuffle is not False) + (f", with a gap of {gap}" if gap else "")
    is_random = rows.times is None and "folds" not in given and shuffle is not False
    criterion = _validation(request, splitter, is_random)
    count = len(criterion.splits(request.candidates.everything, 0))
    if is_random:
        _note_small_classes(request.candidates, count)
    return _described(criterion, f"{count:,}-fold cross-validation{_of_what(request)}", how)


def _given_folds(request: Request, folds: int | None, shuffle: bool | None) -> splits.Splitter:
    candidates = request.candidates
    column = declared(request.given["folds"], candidates.setting.binder)
    labels = numbered(candidates.frame.column(column.value).values)[1]
    if shuffle or (folds and folds != labels.max() + 1):
        message = f"takes its {counted(labels.max() + 1, 'fold')} from `{column.label}`"
        raise request.refuse(message, "remove the number of folds, and `shuffle`")
    if (groups := candidates.frame.rows.groups) is not None:
        pairs = in_order_of_appearance(groups * float(labels.max() + 1) + labels)
        if (parted := pairs != groups).any():
            message = (
                f"would put a group on both sides: see {candidates.frame.locate(parted.argmax())}"
            )
            raise request.refuse(message, f"give each group one value of `{column.label}`")
    return splits.GivenFolds(labels)


def bind_loo(request: Request) -> Criterion:
    rows = request.candidates.frame.rows
    if rows.times is not None:
        raise request.refuse("would train on the future, since `time` is declared", "use `cv`")
    for name in (metric.name for metric in request.common["metrics"] if metric.ranks):
        message = f"cannot give `{name}`, which ranks rows within a fold"
        raise request.refuse(message, f"use `cv(metric = {name})`")
    unit = "one" if rows.groups is None else "one-group"
    return _described(
        _validation(request, splits.LeaveOneOut(), False), f"leave-{unit}-out cross-validation"
    )


def bind_holdout(request: Request) -> Criterion:
    given = request.given
    _refuse_count(request)
    part = share(given["share"], "the share held out") if "share" in given else _DEFAULT_SHARE
    forecasts.need_time(request)
    if "share" in given and "last" in given:
        raise request.refuse("takes a share or `last`, not both", "keep one")
    splitter = splits.Holdout(part, *forecasts.spans(request))
    criterion = _validation(request, splitter, request.candidates.frame.rows.times is None)
    words = f"a {100 * part:.3g}% holdout{_of_what(request)}"
    if splitter.last:
        words = f"a holdout of the last {counted(splitter.last, 'time')}"
    return _described(criterion, words, _how_split(request, True))


def _refuse_count(request: Request) -> None:
    """`holdout(12)` may mean 12 times, 12 rows or 12%."""
    node, frame = request.given.get("share"), request.candidates.frame
    if not node or not (count := constant(node)) or count < 1 or not count.is_integer():
        return
    has_times = frame.rows.times is not None
    ways = [f"for the last {counted(int(count), 'time')}, write `last = {count:.0f}`"] * has_times
    if not has_times and count < (rows := len(frame.rows)):
        ways.append(f"for {count:.0f} of the {rows:,} rows, write `{count / rows:.3g}`")
    ways += [f"for {count:g}%, write `{count / 100:g}`"] * (count < 100)
    message = f"the share held out must be between 0 and 1, not {count:.0f}"
    raise EvalspecError(message, node.span, "; ".join(ways) or "write a share, such as `0.25`")


def bind_test(request: Request) -> Criterion:
    """A name is a table's, unless only a column has it."""
    if (node := request.given.get("table")) is None:
        hint = 'write `test(year == 2005)`, or declare `data NAME = "file"` and write `test(NAME)`'
        raise request.refuse("needs a table or a condition", hint)
    candidates = request.candidates
    if isinstance(node, nodes.Name | nodes.Text):
        name = name_of(node, "a table")
        is_column = match_name(name.text, candidates.setting.dataset.names) is not None
        if candidates.catalog.has(name.text) or not is_column:
            common = request.described(f"testing on the table `{name.text}`")
            return bind_other_table(name, candidates, common)
    criterion = _validation(request, rows_meeting(node, request), is_random=False)
    return _described(criterion, f"testing on the rows where `{written(node)}`")


def _of_what(request: Request) -> str:
    rows = request.candidates.frame.rows
    if rows.times is not None:
        return " that trains on the past"
    return "" if rows.groups is None else " of whole groups"


def _how_split(request: Request, shuffled: bool) -> str:
    rows = request.candidates.frame.rows
    if rows.times is not None:
        return forecasts.window_words(request)
    by = "class" if rows.events is None else "event"
    stratified = f" and stratified by {by}" if shuffled and rows.balanced is not None else ""
    return f", split {'at random' if shuffled else 'in the order given'}{stratified}"


def _described(criterion: CrossValidation, description: str, how: str = "") -> CrossValidation:
    repeats = f", repeated {criterion.repeats:,} times" if criterion.repeats > 1 else ""
    return replace(criterion, description=description, details=how + repeats)


def _validation(request: Request, splitter: splits.Splitter, is_random: bool) -> CrossValidation:
    given, candidates = request.given, request.candidates
    repeats = whole_number(given["repeats"], "`repeats`") if "repeats" in given else 1
    limits.REPS.check(repeats, request.span)
    if repeats > 1 and not is_random:
        raise request.refuse(
            "would repeat the same splits, since they are not random", "remove `repeats`"
        )
    seed = candidates.setting.seed
    criterion = CrossValidation(**request.common, splitter=splitter, repeats=repeats, seed=seed)
    if candidates.frame.rows.times is not None and request.common["name"] != "test":
        criterion = forecasts.windows(request, splitter, repeats=repeats, seed=seed)
    try:
        tested = criterion.splits(candidates.everything, 0).tested
    except FitError as error:
        hint = "ask for less; a bare `cv` takes as many folds as the data allows, up to 10"
        raise request.refuse(f"cannot split these rows: {error}", hint) from None
    if isinstance(criterion, Windows):
        forecasts.check_tested(request, criterion)
    observed = candidates.entries[0].response.target.y
    for metric in (each for each in criterion.metrics if each.ranks):
        for fold in range(len(tested)):
            if why := why_unranked(metric, observed[tested[fold]]):
                other = "`aic`" if metric.name == "concordance" else "`metric = logloss`"
                message = f"cannot give `{metric.name}`, since a fold holds {why}"
                raise request.refuse(message, f"use fewer folds, or {other}")
    return criterion


def _note_small_classes(candidates: Candidates, folds: int) -> None:
    if candidates.frame.rows.classes is None:
        return
    sizes = zip(
        candidates.entries[0].response.outcome.classes,
        np.bincount(candidates.frame.rows.classes),
        strict=True,
    )
    if small := [f"`{name}` ({size})" for name, size in sizes if size < folds]:
        message = f"There are fewer rows of {listed(small)} than folds, so some folds test none."
        candidates.setting.binder.remarks.add(Note("small-class", message))
