"""Any spec, well formed or damaged, gives a report that renders or an EvalspecError.

Set EVALSPEC_EXAMPLES to search for longer.
"""

import os

from any_spec import damaged_specs, outcome, specs
from hypothesis import HealthCheck, given, settings

quick = settings(
    max_examples=int(os.environ.get("EVALSPEC_EXAMPLES", "60")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@quick
@given(specs())
def test_a_spec_from_the_grammar_gives_a_report_or_an_error(spec):
    assert outcome(spec)


@quick
@given(damaged_specs())
def test_a_damaged_spec_gives_a_report_or_an_error(spec):
    assert outcome(spec)
