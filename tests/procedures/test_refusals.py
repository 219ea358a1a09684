"""A procedure that cannot be run is refused with the reason and the way out."""

import pytest
from procedures.sample import result

from evalspec import EvalspecError

MANY = "data rows(80); let x[1..60] = normal(0, 1); let y = normal(0, 1); "


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit y ~ top(x1..x3)", ["`top` needs `k`"]),
        ("fit y ~ top(x1..x3, 4)", ["4 terms", "has 3"]),
        ("fit y ~ forward(top(x1..x8, 2), 3)", ["3 terms", "has 2"]),
        ("fit y ~ forward(x1..x3, 1.5)", ["whole number"]),
        ("fit y ~ x1 + forward(x1)", ["no terms", "outside"]),
        ("fit y ~ forward(x1..x3, by = cv(5))", ["aic", "choose(forward("]),
        ("fit y ~ forward(x1..x3, by = bci)", ["bci", "`bic`"]),
        ("fit y ~ stepwise(x1..x3, 2)", ["at most 1"]),
        ("fit y ~ best_subset(x1..x3, 2, by = aic)", ["size is given"]),
        ("fit y ~ forward(x1 + x2) + lasso(x3 + x4)", ["one procedure"]),
        ("fit y ~ forward(lasso(x1..x3))", ["`lasso` cannot sit inside `forward`", "`top`"]),
        ("fit y ~ lasso(choose({x1, x2}))", ["`choose` cannot sit inside"]),
        ("fit y ~ x1:forward(x2 + x3)", ["procedure", "`+`"]),
        ("fit y ~ lasso(x1..x3, -1)", ["0 or more", "tuned"]),
        ("fit y ~ lasso(x1..x3, lambda = 1)", ["`lambda`", "`penalty`"]),
        ("fit y ~ lasso(x1..x3, 1, rule = one_se)", ["penalty is given"]),
        ("fit y ~ lasso(x1..x3, rule = one_sd)", ["`one_se`"]),
        ("fit y ~ enet(x1..x3, mix = 2)", ["from 0 to 1"]),
        ("fit cost ~ lasso(x1..x3) as gamma", ["`gamma`", "`poisson`"]),
        ("fit kind ~ ridge(x1..x3, 1)", ["`multinomial`"]),
        ("fit y ~ choose({x1, x2}, by = cv(metric = [mse, mae]))", ["one score"]),
        ("fit y ~ choose(lasso(x1, 1..200) + poly(x2, 1..200))", ["candidates", "40,000"]),
        (MANY + "fit y ~ best_subset(.)", ["60", "50", "top("]),
        (MANY + "fit y ~ best_subset(., 6)", ["60", "50"]),
    ],
)
def test_the_message_names_the_offender(spec, words):
    with pytest.raises(EvalspecError) as refusal:
        result(spec)

    assert [word for word in words if word not in str(refusal.value)] == []
