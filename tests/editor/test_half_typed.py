"""Whatever has been typed so far, the editor gets an answer."""

import pytest

from evalspec.editor.checking import Checker
from evalspec.editor.words import completions, help_on

SPEC = """\
# Simulated
data rows(30)
let x = normal(0, 1); let y = x + normal(0, 1)
terms t = ns(x, knots = [0])
compare "a": y ~ t by cv(5) where x > -9
predict x = [1, 2]
"""


def test_each_beginning_of_a_spec_is_served(tmp_path):
    checker = Checker(tmp_path)
    for end in range(len(SPEC)):
        typed = SPEC[:end]
        assert all(each.span.end <= end for each in checker.draft(typed))
        assert 0 <= completions(checker, typed, end)[0] <= end
        assert help_on(checker, typed, end) != ""
    assert checker.draft(SPEC) == []


@pytest.mark.parametrize("typed", ["#", "# fi", "fit y ~ x # wh", "fit y ~ x\n# wh"])
def test_nothing_is_offered_in_a_comment(tmp_path, typed):
    assert completions(Checker(tmp_path), typed, len(typed))[1] == []
