"""What examples/autos.eval computes; prints AIC, BIC and alpha. Usage: autos.py SPEC"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score


def alpha(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    gap = y - x
    gap -= gap.mean(axis, keepdims=True)
    return (gap * y).sum(axis) / (gap * gap).sum(axis)


folder = Path(sys.argv[1]).parent
autos = pd.read_csv(folder / "autos.csv", na_values="?").dropna(subset=["price", "city-mpg"])
price, folds = autos["price"].to_numpy(), KFold(5, shuffle=True, random_state=0)
for degree in range(1, 6):
    powers = np.vander(stats.zscore(autos["city-mpg"]), degree + 1)
    fit = sm.OLS(price, powers).fit()
    cross_val_score(LinearRegression(), powers, price, cv=folds, scoring="neg_mean_squared_error")
    print(fit.aic, fit.bic)

returns = pd.read_csv(folder / "portfolio.csv")[["X", "Y"]].to_numpy().T
stats.bootstrap(tuple(returns), alpha, paired=True, n_resamples=2000, rng=0)
print(alpha(*returns))
