"""A few plain words on each criterion and metric. A report says each once, where it first shows."""

from collections.abc import Iterable

_MEANINGS = {
    "aic": "AIC: misfit plus a charge for each parameter; a gap under 2 says little.",
    "aicc": "AICc: misfit plus a charge for each parameter, which is higher when rows are few.",
    "bic": "BIC: misfit plus a heavy charge for each parameter, so it favours small models.",
    "cp": "Cp: squared error plus a charge for each parameter.",
    "adj_r2": "Adjusted R²: the share of variance explained, less what chance would give.",
    "train": "train: the score on the very rows fitted, which flatters large models.",
    "holdout": "holdout: the score on rows that were set aside from the fit.",
    "test": "test: the score on other rows than those fitted.",
    "cv": "cv: the score on rows held out of the fit, a part at a time.",
    "loo": "loo: the score on each row, held out of the fit in turn.",
    "boot632": "boot632: a blend of the scores on the rows that resamples fit and leave out.",
    "optimism": "optimism: the score on the rows fitted, less the flattery that resamples show.",
    "mse": "mse: the mean squared miss.",
    "rmse": "rmse: the typical miss, in the response's units.",
    "mae": "mae: the mean miss, in the response's units.",
    "mape": "mape: the mean miss, in percent of the truth.",
    "mase": "mase: the mean miss, where 1 is that of repeating the last season.",
    "r2": "r2: the share of variance explained.",
    "deviance": "deviance: misfit, as the model's family measures it.",
    "pinball": "pinball: the mean miss, with the two sides weighted for the quantile.",
    "logloss": "logloss: surprise at what happened, which punishes confident mistakes.",
    "brier": "brier: the mean squared miss of the predicted chances.",
    "auc": "auc: how often an event ranks above a non-event; 0.5 is chance.",
    "concordance": "concordance: how often the earlier event had the higher risk; 0.5 is chance.",
    "precision": "precision: the share of alarms that are true.",
    "recall": "recall: the share of events that are caught.",
    "specificity": "specificity: the share of non-events that raise no alarm.",
    "f1": "f1: a mean of precision and recall.",
    "balanced_accuracy": "balanced_accuracy: the share right, averaged over the classes.",
    "average_precision": "average_precision: the share of true alarms, averaged over thresholds.",
    "calibration_slope": "calibration_slope: below 1, the predictions are too extreme.",
}


def meanings(words: Iterable[str | None]) -> list[str]:
    """Of those that need any."""
    return [_MEANINGS[word] for word in dict.fromkeys(words) if word in _MEANINGS]
