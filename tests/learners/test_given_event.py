"""Which class a given score is taken to predict."""

import numpy as np
import pandas as pd
import pytest
from running import advice, last
from sklearn.metrics import roc_auc_score

RISK, DRAWS = np.random.default_rng(0).uniform(size=(2, 200))
TABLE = pd.DataFrame({"risk": RISK, "status": np.where(RISK > DRAWS, "sick", "well")})
AUC = roc_auc_score(TABLE.status == "sick", RISK)


def test_scores_of_the_earlier_class_are_refused_until_the_event_is_named():
    said = advice("compare status ~ {given(risk), given(risk^2)}", TABLE)

    assert "seems to predict `sick`" in said
    assert '`(status == "sick") ~ …`' in said


@pytest.mark.parametrize(
    ("formula", "auc"),
    [
        ('(status == "sick") ~ given(risk)', AUC),
        ('(status == "well") ~ given(risk)', 1 - AUC),
        ("status ~ {given(risk), given(1 - risk)}", 1 - AUC),
    ],
)
def test_otherwise_a_reversed_score_stands(formula, auc):
    result = last(f"compare {formula} by auc", TABLE)

    assert result.candidates[0].scores[0].value == pytest.approx(auc)
