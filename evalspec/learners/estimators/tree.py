"""A classification or regression tree (CART), and its leaves as rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import EstimatorFit, Method, TrainingSet
from evalspec.learners.estimators.features import Feature, indicators
from evalspec.learners.kind import OF_MEANS, LearnerKind
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn

DEPTH = Argument("depth", "whole number", "by name", most=1000)
LEAF = Argument("leaf", "whole number", "by name")
_LEAF = 7  # As R's rpart.
_PRUNE = 0.01  # As rpart's `cp`: the share of the root's impurity that a split must remove.
_MOST_RULES = 32


def criterion(training: TrainingSet) -> str:
    """Poisson splits leave no leaf whose mean count is 0, which no deviance could score."""
    if training.has_classes:
        return "gini"
    return "poisson" if training.task.target.family.response == "count" else "squared_error"


def _train(training: TrainingSet) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    depth = training.setting("depth")
    prune = training.setting("prune", 0 if depth else _PRUNE)
    tree = (DecisionTreeClassifier if training.has_classes else DecisionTreeRegressor)(
        criterion=criterion(training),
        max_depth=depth,
        min_samples_leaf=training.setting("leaf", _LEAF),
        ccp_alpha=prune * _impurity(training),
        random_state=training.seed,
    )
    return tree.fit(training.x, training.y, training.weights)


def _impurity(training: TrainingSet) -> float:
    """That of the root, in scikit-learn's units."""
    y, weights = training.y, training.weights
    if training.has_classes:
        counts = np.bincount(y, weights)
        return float(1 - np.square(counts / counts.sum()).sum())
    mean = np.average(y, weights=weights)
    if criterion(training) == "poisson":
        return float(np.average(y * np.log(np.where(y > 0, y / mean, 1)), weights=weights))
    return float(np.average((y - mean) ** 2, weights=weights))


def _settings(tree: Any) -> dict[str, float | None]:
    return {"depth": tree.get_depth(), "leaf": tree.min_samples_leaf}


def _leaves(fit: EstimatorFit) -> Iterator[Exhibit]:
    tree, classes = fit.estimator.tree_, fit.target.classes
    if tree.n_leaves > _MOST_RULES:
        return
    columns = [ListingColumn("rule", "Leaf", "name"), ListingColumn("rows", "rows", "count")]
    if fit.target.family.has_classes:
        names = [(classes or ("failure", "success"))[each] for each in fit.estimator.classes_]
        values = [ListingColumn(f"p({name})", name, "percent") for name in names]
    else:
        values = [ListingColumn("mean", "mean")]
    rows: list[dict[str, Any]] = [
        {"rule": " and ".join(rule) or "all rows", "rows": int(tree.n_node_samples[node])}
        | {
            column.key: float(value)
            for column, value in zip(values, tree.value[node, 0], strict=True)
        }
        for node, rule in _rules(tree, indicators(fit.training.features), 0, ())
    ]
    yield Listing("leaves", "The tree's leaves", [*columns, *values], rows)


def _rules(
    tree: Any, features: list[Feature], node: int, rule: tuple[str, ...]
) -> Iterator[tuple[int, tuple[str, ...]]]:
    if tree.children_left[node] < 0:
        yield node, rule
        return
    feature, threshold = features[tree.feature[node]], tree.threshold[node]
    sides = [f"{feature.name} {sign} {threshold:.6g}" for sign in "≤>"]
    if np.isinf(threshold):
        sides = [f"{feature.name} is known", f"{feature.name} is missing"]
    else:
        if feature.column.kind == "boolean":
            sides = [feature.name.replace(" is ", " is not ", 1), feature.name]
        if np.isnan(feature.column.values).any():
            sides[0 if tree.missing_go_to_left[node] else 1] += " (or missing)"
    for child, side in zip((tree.children_left, tree.children_right), sides, strict=True):
        # A tighter bound on the same number replaces the one above it.
        bound = side.rpartition(" ")[0]
        is_bound = bound.endswith(("≤", ">"))
        above = (each for each in rule if not (is_bound and each.startswith(f"{bound} ")))
        yield from _rules(tree, features, child[node], (*above, side))


TREE = LearnerKind(
    "tree",
    "`tree(terms, depth)` is a decision tree, with `leaf` and `prune`",
    "decision tree",
    Method(_train, counts_votes=True, settings=_settings, exhibits=_leaves),
    (
        Argument("depth", "whole number", most=DEPTH.most),
        LEAF,
        Argument("prune", "share", "by name"),
    ),
    families=OF_MEANS,
    takes_missing=True,
)
