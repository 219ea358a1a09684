"""The record of `compare`."""

from evalspec.statements.compare.headline import headline
from evalspec.statements.compare.json_keys import json_keys
from evalspec.statements.compare.parts import parts_of
from evalspec.statements.compare.plan import COMPARE_OPTIONS, plan_compare
from evalspec.statements.compare.run import run_compare
from evalspec.statements.compare.values import VALUE_NAMES, value_of
from evalspec.statements.kind import StatementKind

COMPARE = StatementKind(
    word="compare",
    clauses=("by", "using", "where", "as", "with"),
    options=COMPARE_OPTIONS,
    plan=plan_compare,
    run=run_compare,
    parts_of=parts_of,
    json_keys=json_keys,
    value_names=VALUE_NAMES,
    value_of=value_of,
    labels_of=lambda result: [each.label for each in result.candidates],
    leaves_model=True,
    headline=headline,
)
