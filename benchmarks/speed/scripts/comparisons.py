"""What `commands.run_on` and `commands.render_on` compute. Usage: comparisons.py TABLE COUNT"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

table = pd.read_csv(sys.argv[1])
y, folds = table["y"].to_numpy(), PredefinedSplit(table["fold"])
for block in range(int(sys.argv[2])):
    curved, straight = table[f"x{1 + block % 5}"], table[f"x{1 + (block + 1) % 5}"]
    x = np.column_stack([straight, curved, curved**2, curved**3])
    errors = [
        -cross_val_score(
            LinearRegression(), x[:, :k], y, cv=folds, scoring="neg_mean_squared_error"
        ).mean()
        for k in (2, 3, 4)
    ]
    print(min(errors))
