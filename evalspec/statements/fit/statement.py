"""The record of `fit`."""

from evalspec.statements.fit.json_keys import json_keys
from evalspec.statements.fit.parts import parts_of
from evalspec.statements.fit.plan import FIT_OPTIONS, plan_fit
from evalspec.statements.fit.run import run_fit
from evalspec.statements.fit.side_by_side import headline
from evalspec.statements.fit.values import VALUE_NAMES, value_of
from evalspec.statements.kind import StatementKind

FIT = StatementKind(
    word="fit",
    clauses=("using", "where", "as", "with"),
    options=FIT_OPTIONS,
    plan=plan_fit,
    run=run_fit,
    parts_of=parts_of,
    json_keys=json_keys,
    value_names=VALUE_NAMES,
    value_of=value_of,
    leaves_model=True,
    headline=headline,
)
