"""`cv-boost` as a script, which has no processes waiting. Usage: boost.py TABLE JOBS"""

import sys

import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score

table = pd.read_csv(sys.argv[1])
x, folds = table.filter(regex="^x").to_numpy(), PredefinedSplit(table["fold"])
booster = HistGradientBoostingRegressor(max_depth=4, early_stopping=False, random_state=0)
options = {"cv": folds, "scoring": "neg_mean_squared_error", "n_jobs": int(sys.argv[2])}
print(-cross_val_score(booster, x, table["y"], **options).mean())
