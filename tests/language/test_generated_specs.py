"""Any spec, well formed or damaged, gives a report that renders or an EvalspecError.

Set EVALSPEC_EXAMPLES to search for longer.
"""

import os
import random

from any_spec import damaged_specs, expand, outcome
from hypothesis import HealthCheck, given, settings

EXAMPLES = int(os.environ.get("EVALSPEC_EXAMPLES", "100"))
quick = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def test_a_spec_from_the_grammar_gives_a_report_or_an_error_and_mostly_a_report():
    outcomes = [outcome(expand("spec", random.Random(seed))) for seed in range(EXAMPLES)]

    assert sum(each.startswith("reported") for each in outcomes) > len(outcomes) / 2


@quick
@given(damaged_specs())
def test_a_damaged_spec_gives_a_report_or_an_error(spec):
    assert outcome(spec)
