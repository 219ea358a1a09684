"""Every metric that a spec can name."""

from evalspec.metrics import classes, numbers, probabilities, quantiles, ranks, survival

METRICS = {
    metric.name: metric
    for metric in (
        numbers.MSE,
        numbers.RMSE,
        numbers.MAE,
        numbers.MAPE,
        numbers.MASE,
        numbers.R2,
        numbers.DEVIANCE,
        quantiles.PINBALL,
        classes.ERROR,
        classes.ACCURACY,
        classes.BALANCED_ACCURACY,
        classes.PRECISION,
        classes.RECALL,
        classes.SPECIFICITY,
        classes.F1,
        probabilities.LOGLOSS,
        probabilities.BRIER,
        probabilities.CALIBRATION_SLOPE,
        ranks.AUC,
        ranks.AVERAGE_PRECISION,
        survival.CONCORDANCE,
    )
}
