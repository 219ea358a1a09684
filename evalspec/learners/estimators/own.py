"""The records of a user's own estimators, from `models=`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from evalspec.errors import EvalspecError
from evalspec.learners.arguments import Argument
from evalspec.learners.estimators.adapter import Method, TrainingSet
from evalspec.learners.estimators.features import as_frame
from evalspec.learners.kind import OF_MEANS, LearnerKind

# These act on a formula before any learner in it is looked up.
_RESERVED = ("choose", "average", "subsets", "drop_one", "top", "cut", "factor")


def is_estimator(value: object) -> bool:
    methods = ("fit", "predict", "get_params")
    return not isinstance(value, type) and all(hasattr(type(value), each) for each in methods)


def own_learners(models: Mapping[str, Any] | None) -> dict[str, LearnerKind]:
    if models is not None and not isinstance(models, Mapping):
        message = f"`models` must be a dict, not {type(models).__name__}"
        raise EvalspecError(message, hint='write `models={"mine": estimator}`')
    return {name: _record(name, estimator) for name, estimator in (models or {}).items()}


def _record(name: str, estimator: Any) -> LearnerKind:
    from sklearn.base import clone, is_classifier

    if not isinstance(name, str) or not name.isidentifier() or name in _RESERVED:
        hint = "use letters, digits and `_`, in a word that the language does not need"
        raise EvalspecError(f"`{name}` cannot name a model", hint=hint)
    if not is_estimator(estimator):
        hint = "give an instance that has `fit`, `predict` and `get_params`, such as `Ridge()`"
        raise EvalspecError(f"the model `{name}` is not a scikit-learn estimator", hint=hint)
    try:
        prototype = clone(estimator)
        has_classes, takes_missing = is_classifier(prototype), _takes_missing(prototype)
    except Exception as error:
        message = f"scikit-learn cannot use the model `{name}`: {error}"
        raise EvalspecError(message, hint="derive it from `sklearn.base.BaseEstimator`") from None
    if has_classes and not hasattr(prototype, "predict_proba"):
        hint = "wrap it in `sklearn.calibration.CalibratedClassifierCV`"
        raise EvalspecError(f"the classifier `{name}` gives no probabilities", hint=hint)
    weights = _weight_parameter(prototype)
    return LearnerKind(
        name,
        "your own estimator",
        f"`{name}` model",
        # As weights, the copies of a row cannot be parted by a split of the estimator's own.
        Method(partial(_train, prototype, weights), as_frame, copies_as_weights=bool(weights)),
        tuple(Argument(each, "literal", "by name") for each in prototype.get_params()),
        suits=("two classes", "more classes") if has_classes else ("numbers",),
        families=OF_MEANS,
        takes_missing=takes_missing,
        takes_weights=weights is not None,
    )


def _weight_parameter(estimator: Any) -> str | None:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (inner := _weight_parameter(last)) and f"{step}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _takes_missing(estimator: Any) -> bool:
    """Whether it says so; or for a pipeline, whether it imputes or all its steps say so."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    parts = estimator.get_params().values()
    if any(type(part).__module__.startswith("sklearn.impute") for part in parts):
        return True
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        return all(map(_takes_missing, steps))
    return bool(get_tags(estimator).input_tags.allow_nan)


def _train(prototype: Any, weights: str | None, training: TrainingSet) -> Any:
    """What the user left unset is seeded from the spec, and runs on one thread."""
    from sklearn.base import clone

    estimator = clone(prototype)
    defaults = {"random_state": training.seed}
    if not type(_last_step(estimator)).__module__.startswith("sklearn."):
        defaults["n_jobs"] = 1  # For scikit-learn None means one, but for LightGBM every core.
    unset = {
        name: defaults[own]
        for name, value in estimator.get_params().items()
        if value is None and (own := name.rpartition("__")[2]) in defaults
    }
    estimator.set_params(**{**unset, **training.task.arguments})
    options = {weights: training.weights} if weights and training.weights is not None else {}
    estimator.fit(training.x, training.y, **options)
    return estimator


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator
