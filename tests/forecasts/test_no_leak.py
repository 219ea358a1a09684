"""Nothing after an origin moves a forecast from it, whatever is registered as a model."""

import numpy as np
import pytest
from learners.registered import CANDIDATES, TABLE, Candidate

import evalspec

HORIZON = 2
KNOWN = ("z", "gappy", "kind", "g", "guess")
# In the order of `x`, lags predict, so that searches keep them. It ends amid its range, for trees.
PAST = TABLE.iloc[np.roll(TABLE.x.argsort(), len(TABLE) // 2)].reset_index(drop=True)
PAST = PAST.rename(columns={name: f"own_{name}" for name in ("x", *KNOWN)})
PAST = PAST.drop(columns="chance").assign(t=np.arange(len(TABLE)))
CHANGED = PAST.copy()
for name in PAST.columns.drop("t"):
    last = PAST[name].iloc[-HORIZON:]
    CHANGED.loc[last.index, name] = [PAST[name][PAST[name] != each].dropna().max() for each in last]

OF_SERIES = [
    Candidate("y", side)
    for side in (
        "poly(lag(y), 2) + scale(lag(diff(y))) + impute(lag(y, 3)) + t",
        "choose({lag(y), lag(y) + z}, by = cv(horizon = 2, last = 5))",
        "naive()",
        "snaive()",
        "drift()",
        "ets()",
        "arima(1, 1, 1) + seasonal(0, 1, 0) + scale(z)",
        "choose(arima(0..1, 1, 0), by = aicc)",
    )
]


def forecast(candidate, table):
    """`x` must be fed a forecast, and all else is known at the origin."""
    response = candidate.response
    fed = f'(lag({response}) == "r")' if "label" in response else f"log1p(lag({response}))"
    if response.startswith("Surv") or "quantile" in candidate.clauses:  # No lag can take these.
        fed = f"lag(amount, {HORIZON})"
    last = 12 if response.startswith("Surv") else 1  # Concordance needs pairs.
    lags = "".join(f"let {n} = lag(own_{n}, {HORIZON}); " for n in KNOWN)
    spec = (
        f"{lags} let x = lag(own_x, {HORIZON}) + {fed}; let chance = plogis(x - 1); "
        f"compare {candidate} by cv(horizon = {HORIZON}, last = {last}) with time = t, period = 4"
    )
    held_out = evalspec.run(spec, table, jobs=1).results[0].held_out
    return held_out.loc[:, "observed":].iloc[:, 1:].select_dtypes("number").to_numpy()


@pytest.mark.parametrize("candidate", [*CANDIDATES, *OF_SERIES], ids=str)
def test_nothing_after_an_origin_moves_its_forecast(candidate):
    before = forecast(candidate, PAST)
    assert before.size and np.isfinite(before).all()
    assert forecast(candidate, CHANGED) == pytest.approx(before, rel=1e-5)
