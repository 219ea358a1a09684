"""The record of `bootstrap`."""

from evalspec.statements.bootstrap.json_keys import json_keys
from evalspec.statements.bootstrap.parts import parts_of
from evalspec.statements.bootstrap.plan import BOOTSTRAP_OPTIONS, plan_bootstrap
from evalspec.statements.bootstrap.run import run_bootstrap
from evalspec.statements.bootstrap.statistics import MODEL_STATISTICS
from evalspec.statements.bootstrap.values import VALUE_NAMES, value_of
from evalspec.statements.kind import StatementKind

BOOTSTRAP = StatementKind(
    word="bootstrap",
    clauses=("from", "by", "using", "where", "as", "with"),
    options=BOOTSTRAP_OPTIONS,
    plan=plan_bootstrap,
    run=run_bootstrap,
    parts_of=parts_of,
    json_keys=json_keys,
    value_names=VALUE_NAMES,
    value_of=value_of,
    vocabularies={"statistics": MODEL_STATISTICS},
)
