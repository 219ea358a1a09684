"""R's or Python's spelling of something is answered with ours."""

import pytest
from running import random_table, refusal

TABLE = random_table("yxz").assign(arm=["a", "b"] * 15)


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("m <- lm(y ~ x, data = d)", "`fit y ~ x`"),
        ("y ~ x", "`fit y ~ x`"),
        ("fit(y ~ x)", "`fit y ~ x`"),
        ('fit "y ~ x"', "`fit y ~ x`"),
        ("fit y = x", "`response ~ terms`"),
        ("Fit y ~ x", "`fit`"),
        ("bootstrap y ~ x", "`bootstrap coef from"),
        ("models/prices.eval", "Path("),
        ('d <- read.csv("f")', '`data "file.csv"`'),
        ("data f.csv", "quotes"),
        ("set.seed(1)", "`seed 42`"),
        ("library(MASS)", "no packages"),
        ("title “Prices”", "curly quote"),
        ("title 'Prices", "close the quotes"),
        ("a = 1", "`let a = …`"),
        ("fit y ~ x // why", "`#`"),
        ("fit y ~ x − z", "plain minus"),
        ("fit y ~ x²", "`I(x^2)`"),
        ("fit y ~ d$x", "column alone"),
        ("fit y ~ 2020_sales", "backticks"),
        ("fit y ~ np.log(x)", "`log`"),
        ("fit y ~ as.factor(arm)", "`factor(x)`"),
        ("fit y ~ x + 1 | arm", "brackets of its own"),
        ("fit y ~ x where (x > 1 | x < 0)", "write `or`"),
        ("fit y ~ poly(x, 2, raw = T)", "`true`"),
        ("fit y ~ lag(x, -1)", "the row before"),
        ("fit y ~ x with family = binomial", "`as binomial`"),
        ("fit y ~ x with time = [x, z]", "`let t ="),
        ("fit y ~ x by aic", "belongs to `compare`"),
        ("fit y ~ x where x > 0 where z > 0", "`and`"),
        ("fit y ~ x where arm = 'a'", "`==`"),
        ("fit y ~ x where arm == q", "quotes"),
        ("fit y ~ x where 0 < x < 1", "`a < b and b < c`"),
        ("fit y ~ x where x > 0 & z > 0", "`and`"),
        ("fit y ~ x where arm %in% c('a')", "`x in [a, b]`"),
        ("fit y ~ x where arm in ('a', 'b')", "`x in [a, b]`"),
        ("fit y ~ x where x != NA", "`is_missing(x)`"),
        ("compare y ~ poly(x, 1:4)", "`1..5`"),
        ("compare y ~ poly(x, c(1, 2))", "`[1, 2, 3]`"),
        ("compare y ~ x, y ~ z", "`vs`"),
        ("compare y ~ x by AIC", "`aic`"),
        ("compare y ~ x by aic and bic", "commas"),
        ("compare y ~ x by cv(n_splits = 5)", "`k`"),
        ("compare y ~ x by cv(5, random_state = 1)", "`seed 42`"),
        ("compare y ~ lasso(x + z, lambda = 1)", "`penalty`"),
        ("bootstrap mean from x reps = 10", "`with reps"),
        ("bootstrap mean from x with R = 10", "`reps`"),
        ("bootstrap mean from x with level = 95", "0.95"),
        ("bootstrap mean(x, na.rm = TRUE)", "remove it"),
        ("data rows(9) with group = g", "statements that use them"),
    ],
)
def test_the_hint_gives_our_spelling(spec, hint):
    assert hint in refusal(spec, TABLE).hint
