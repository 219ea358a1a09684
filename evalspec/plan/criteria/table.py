"""The vocabulary of criteria: each record checks its options against the candidates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from evalspec import limits
from evalspec.criteria import corrected, in_sample
from evalspec.criteria.as_given import AsGiven
from evalspec.criteria.criterion import Criterion
from evalspec.design.encoding import Design
from evalspec.errors import EvalspecError, listed
from evalspec.expressions.tree import Expr
from evalspec.learners.family import Family
from evalspec.metrics import METRICS, Metric
from evalspec.plan.candidates import Candidates, Entry, Request
from evalspec.plan.criteria.given import check_given, is_given, usual_metrics
from evalspec.plan.criteria.own_metrics import as_meant
from evalspec.plan.criteria.threshold import at_threshold, threshold_of
from evalspec.plan.criteria.validation import bind_cv, bind_holdout, bind_loo, bind_test
from evalspec.plan.rows.setting import Setting, declared
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import (
    as_call,
    items,
    look_up,
    match_arguments,
    name_of,
    number,
    whole_number,
)
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_LEAST_GROUPS = 5
_DEFAULT_REPS = 200


@dataclass(frozen=True)
class CriterionKind:
    description: str
    bind: Callable[[Request], Criterion]
    positional: tuple[str, ...] = ()
    named: tuple[str, ...] = ()


def bind_criterion(node: Node, candidates: Candidates, inner: bool = False) -> Criterion:
    """An `inner` one makes a choice inside a candidate."""
    call = as_call(node, "criterion")
    if call.name.text in METRICS and all(map(is_given, candidates.entries)):
        return _bare_metric(call, candidates)
    kind = look_up(call.name, CRITERIA, "criterion")
    given = match_arguments(call, (), kind.positional, kind.named)
    metrics = _metrics(given.get("metric"), candidates) if "metric" in kind.named else ()
    check_given(metrics, candidates, node.span)
    if metrics and len({entry.response.target.width for entry in candidates.entries}) > 1:
        message = f"`{call.name.text}` cannot score predicted classes against predicted numbers"
        raise EvalspecError(message, node.span, "compare these families `by aic, bic`")
    if inner and (len(metrics) > 1 or call.name.text == "test"):
        message = "a choice needs one score, from the rows that it is made on"
        raise EvalspecError(message, node.span, "write `cv`, with at most one metric")
    if metrics and "last" not in kind.named:
        _check_without_origins(call.name.text, metrics, candidates, node)
    if inner and isinstance(given.get("horizon"), nodes.Range | nodes.ListOf):
        raise EvalspecError("a choice needs one score", node.span, "give one `horizon`")
    parts = tuple(part for part in call.parts if not _is_keyword(part, "metric"))
    label = written(replace(call, parts=parts)) if parts else call.name.text
    common = {"name": call.name.text, "label": label, "description": kind.description}
    return kind.bind(Request(given, candidates, node.span, common | {"metrics": metrics}))


def _bare_metric(call: nodes.Call, candidates: Candidates) -> Criterion:
    match_arguments(call)
    if isinstance(threshold_of(candidates), Metric):
        message = "a threshold that is tuned must be tested on other rows than those that tune it"
        raise EvalspecError(message, call.span, f"write `cv(metric = {call.name.text})`")
    (metric,) = metrics = _metrics(call.name, candidates)
    check_given(metrics, candidates, call.span)
    return AsGiven(
        name=metric.name, label=metric.name, description=metric.description, metrics=metrics
    )


def default_metrics(candidates: Candidates) -> tuple[str, ...]:
    """The names of those that score given predictions where the spec names none."""
    return usual_metrics(candidates) or (_metrics(None, candidates)[0].name,)


def _check_without_origins(
    name: str, metrics: tuple[Metric, ...], candidates: Candidates, node: Node
) -> None:
    hint = "use `cv(horizon = 1)` or `holdout(last = 12)`, under `with time = column`"
    candidates.refuse_series(f"`{name}`", node.span, hint)
    if METRICS["mase"] in metrics:
        raise EvalspecError(f"`{name}` has no training times to scale `mase` by", node.span, hint)


def fold_columns(setting: Setting) -> list[Expr]:
    """The columns that any `folds =` of the statement names."""
    statement = setting.statement
    return [
        declared(node.parts[0], setting.binder).value
        for root in (statement, *statement.clauses)
        for node in root.walk()
        if _is_keyword(node, "folds")
    ]


def _is_keyword(node: Node, name: str) -> bool:
    return isinstance(node, nodes.Keyword) and node.name.text == name


def _metrics(node: Node | None, candidates: Candidates) -> tuple[Metric, ...]:
    families = [entry.response.target.family for entry in candidates.entries]
    predicted = {entry.response.target.predicted for entry in candidates.entries}
    outcome = predicted.pop() if len(predicted) == 1 else "numbers"
    if node is None and (fitting := usual_metrics(candidates)):
        return (at_threshold(METRICS[fitting[0]], candidates),)
    if node is None:
        usual, own = "mse" if outcome == "numbers" else "logloss", {f.metric for f in families}
        if "pinball" in own and len(own) > 1:
            message = "a quantile and a mean are best by different losses, so none is the default"
            hint = "say which you want: `by cv(metric = pinball)`, or `metric = mse`"
            raise EvalspecError(message, candidates.setting.statement.span, hint)
        default = METRICS[(own.pop() if len(own) == 1 else None) or usual]
        return (as_meant(default, candidates, candidates.setting.statement.span),)
    found = []
    for each in items(node):
        named = look_up(name_of(each, "a metric"), METRICS, "metric")
        found.append(metric := as_meant(named, candidates, each.span))
        if outcome not in metric.suits:
            suited = [f"`{name}`" for name, other in METRICS.items() if outcome in other.suits]
            what = "more than two classes" if outcome == "more classes" else outcome
            message = (
                f"metric `{metric.name}` does not score {what}, which these candidates predict"
            )
            raise EvalspecError(message, each.span, f"use {listed(suited, most=10, last='or')}")
        if metric.name == "deviance":
            _check_deviance(families, candidates, each)
        if metric.name == "mape":
            _check_no_zero(candidates, each)
    return tuple(at_threshold(metric, candidates) for metric in found)


def _check_no_zero(candidates: Candidates, node: Node) -> None:
    if (zero := candidates.entries[0].response.target.observed == 0).any():
        place = candidates.frame.locate(int(zero.argmax()))
        message = f"`mape` divides by `{candidates.scale.label}`, which is 0 in {place}"
        raise EvalspecError(message, node.span, "use `mae`")


def _check_deviance(families: list[Family], candidates: Candidates, node: Node) -> None:
    deviances = {family.scoring_deviance for family in families}
    hint = "use `cv` with `metric = mse` or `mae`"
    if len(deviances) > 1 or _responses_differ(candidates):
        message = "deviances of different families or responses cannot be compared"
        raise EvalspecError(message, node.span, hint)
    if None in deviances:
        raise EvalspecError(
            f"`{families[0].name}` has no deviance", node.span, "leave `metric` out"
        )
    for message in filter(None, (family.scoring_note for family in families)):
        candidates.setting.binder.remarks.add(Note("poisson-deviance", message))


def _with_likelihood(request: Request) -> list[Entry]:
    """The others are left blank."""
    if not (entries := request.candidates.offering("likelihood")):
        kind = request.candidates.entries[0].outcome.description
        raise request.refuse(f"needs a likelihood, and a {kind} has none", "use `cv`")
    return entries


def _responses_differ(candidates: Candidates) -> bool:
    return len({entry.response.factor.value.key for entry in candidates.entries}) > 1


def _need_least_squares(request: Request, what: str = "") -> None:
    candidates = request.candidates
    if not all("least squares" in entry.offers for entry in _with_likelihood(request)):
        raise request.refuse(f"{what}is for Gaussian models only", "use plain `aic`, `bic` or `cv`")
    if _responses_differ(candidates):
        raise request.refuse(f"{what}cannot compare different responses", "use plain `aic` or `cv`")


def _information(penalty: Callable[..., float]) -> Callable[[Request], Criterion]:
    def bind(request: Request) -> Criterion:
        targets = [entry.response.target for entry in _with_likelihood(request)]
        conflict = request.candidates.likelihood_conflict
        if any(each.transform and each.family.likelihood != "density" for each in targets):
            conflict = "the likelihoods of counts or classes on different scales"
        if conflict:
            hint = "compare their predictions, `by cv`"
            if request.candidates.differ_in_strata:
                hint = "give every candidate the same `strata(…)`"
            raise request.refuse(f"cannot compare {conflict}", hint)
        if "sigma2" not in request.given:
            return in_sample.Information(**request.common, penalty=penalty)
        _need_least_squares(request, "with `sigma2` ")
        if (sigma2 := number(request.given["sigma2"], "`sigma2`")) <= 0:
            raise request.refuse("needs a `sigma2` above 0", "give the variance of the errors")
        common = request.described(
            f"{request.common['description']} with a known variance of {sigma2:g}"
        )
        return in_sample.Information(**common, penalty=penalty, sigma2=sigma2)

    return bind


def _cp(request: Request) -> Criterion:
    _need_least_squares(request)
    candidates = request.candidates
    sides = [entry.recipe.side for entry in _with_likelihood(request)]
    if len({tuple(offset.key for offset in side.offsets) for side in sides}) > 1:
        raise request.refuse("needs all candidates to have the same offsets", "use `aic` or `cv`")
    designs = tuple(Design(s.terms, s.intercept, s.offsets, candidates.inputs) for s in sides)
    return in_sample.MallowsCp(**request.common, designs=designs, engine=candidates.catalog.engine)


def _adjusted_r2(request: Request) -> Criterion:
    _need_least_squares(request)
    return in_sample.AdjustedR2(**request.common, direction="higher")


def _resampled(kind: type[corrected.Resampled]) -> Callable[[Request], Criterion]:
    def bind(request: Request) -> Criterion:
        rows, given = request.candidates.frame.rows, request.given
        if rows.times is not None:
            raise request.refuse("would train on the future, since `time` is declared", "use `cv`")
        if rows.groups is not None and (count := rows.groups.max() + 1) < _LEAST_GROUPS:
            message = f"needs at least {_LEAST_GROUPS} groups to resample, and there are {count}"
            raise request.refuse(message, "use `loo`, which leaves out each group in turn")
        if kind is corrected.Boot632 and any(each.ideal for each in request.common["metrics"]):
            raise request.refuse("weighs losses, and a calibration slope is none", "use `optimism`")
        reps = whole_number(given["reps"], "`reps`") if "reps" in given else _DEFAULT_REPS
        limits.REPS.check(reps, request.span)
        unit = "resamples" if rows.groups is None else "resamples of whole groups"
        details = f" with {reps:,} {unit}"
        return kind(
            **request.common, details=details, reps=reps, seed=request.candidates.setting.seed
        )

    return bind


CRITERIA = {
    "aic": CriterionKind("AIC", _information(in_sample.aic_penalty), named=("sigma2",)),
    "bic": CriterionKind("BIC", _information(in_sample.bic_penalty), named=("sigma2",)),
    "aicc": CriterionKind("AICc", _information(in_sample.aicc_penalty)),
    "cp": CriterionKind("Mallows' Cp", _cp),
    "adj_r2": CriterionKind("adjusted R²", _adjusted_r2),
    "train": CriterionKind(
        "the training score",
        lambda request: in_sample.Training(**request.common),
        named=("metric",),
    ),
    "holdout": CriterionKind(
        "a held-out share", bind_holdout, ("share",), ("repeats", "last", "window", "metric")
    ),
    "test": CriterionKind(
        "testing on another table, or on the rows that meet a condition",
        bind_test,
        ("table",),
        ("metric",),
    ),
    "cv": CriterionKind(
        "k-fold cross-validation",
        bind_cv,
        ("k",),
        ("repeats", "horizon", "last", "window", "gap", "shuffle", "folds", "metric"),
    ),
    "loo": CriterionKind("leave-one-out cross-validation", bind_loo, named=("metric",)),
    "boot632": CriterionKind(
        "the .632+ bootstrap", _resampled(corrected.Boot632), ("reps",), ("metric",)
    ),
    "optimism": CriterionKind(
        "the optimism-corrected bootstrap", _resampled(corrected.Optimism), ("reps",), ("metric",)
    ),
}
