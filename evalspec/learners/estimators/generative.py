"""Linear and quadratic discriminant analysis, and naive Bayes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from evalspec.learners.estimators.adapter import EstimatorFit, Method, TrainingSet
from evalspec.learners.estimators.features import indicators, with_codes
from evalspec.learners.kind import OF_MEANS, LearnerKind
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn


def _discriminant(training: TrainingSet, pooled: bool) -> Any:
    from evalspec.learners.estimators.densities import Discriminant

    return Discriminant(pooled).fit(training.x, training.y, training.weights)


def _naive_bayes(training: TrainingSet) -> Any:
    from evalspec.learners.estimators.densities import NaiveBayes

    levels = [len(each.levels.shares) if each.levels else 0 for each in training.features]
    return NaiveBayes(levels).fit(training.x, training.y, training.weights)


def _class_means(fit: EstimatorFit) -> Iterator[Exhibit]:
    training, names = fit.training, fit.target.classes or ("failure", "success")
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    members = {names[each]: weights * (training.y == each) for each in fit.estimator.classes_}
    priors = {f"mean({name})": float(own.sum() / weights.sum()) for name, own in members.items()}
    rows: list[dict[str, Any]] = [{"name": "share of rows", **priors}]
    for feature in indicators(training.features):
        values = feature.column.values
        totals = [
            (own @ np.nan_to_num(values), own @ ~np.isnan(values)) for own in members.values()
        ]
        means = [float(total / count) if count else None for total, count in totals]
        rows.append({"name": feature.name, **dict(zip(priors, means, strict=True))})
    columns = [ListingColumn("name", "Term", "name"), *map(ListingColumn, priors, members)]
    yield Listing("class_means", "The means within each class", columns, rows)


LDA, QDA = (
    LearnerKind(
        name,
        f"`{name}(terms)` is {shape} discriminant analysis, as R's MASS",
        f"{shape} discriminant analysis",
        Method(
            partial(_discriminant, pooled=name == "lda"),
            as_in_regression=True,
            exhibits=_class_means,
        ),
        suits=("two classes", "more classes"),
        families=OF_MEANS,
    )
    for name, shape in (("lda", "linear"), ("qda", "quadratic"))
)
NAIVE_BAYES = LearnerKind(
    "naive_bayes",
    "`naive_bayes(terms)` takes the terms as independent within each class, as R's e1071",
    "naive Bayes classifier",
    Method(_naive_bayes, with_codes, exhibits=_class_means),
    suits=("two classes", "more classes"),
    families=OF_MEANS,
    takes_missing=True,
)
