"""Every word of the language with its meaning, gathered from the tables that define them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from evalspec.expressions.functions import DISTRIBUTIONS, FUNCTIONS
from evalspec.expressions.summaries import SUMMARIES
from evalspec.learners.table import LEARNERS
from evalspec.metrics import METRICS
from evalspec.plan.criteria.table import CRITERIA
from evalspec.plan.formulas.factors import TERMS
from evalspec.plan.formulas.responses import FAMILY_NAMES
from evalspec.plan.names.binder import COLUMN_FUNCTIONS
from evalspec.plan.recipes.procedures import PROCEDURES
from evalspec.plan.rows.setting import STRUCTURE_OPTIONS
from evalspec.resampling.schemes import SCHEMES
from evalspec.statements.bootstrap.plan import BOOTSTRAP_OPTIONS
from evalspec.statements.bootstrap.statistics import MODEL_STATISTICS
from evalspec.statements.compare.plan import COMPARE_OPTIONS
from evalspec.statements.fit.plan import FIT_OPTIONS
from evalspec.syntax.mistakes import CLAUSES, OPERATORS, STATEMENTS
from evalspec.tables import READ_OPTIONS


@cache
def meanings() -> dict[str, dict[str, str]]:
    def described(table: Mapping[str, Any]) -> dict[str, str]:
        return {name: record.description for name, record in table.items()}

    show = {"show": "the parts of a result, in order: verdict, table, figures, methods"}
    return {
        "functions": described(FUNCTIONS) | COLUMN_FUNCTIONS,
        "summaries": described(SUMMARIES),
        "draws": described(DISTRIBUTIONS),
        "terms": TERMS,
        "procedures": described(PROCEDURES),
        "learners": described(LEARNERS),
        "families": described(FAMILY_NAMES),
        "criteria": described(CRITERIA),
        "metrics": described(METRICS),
        "schemes": described(SCHEMES),
        "statistics": MODEL_STATISTICS,
        "options": STRUCTURE_OPTIONS
        | show
        | FIT_OPTIONS
        | COMPARE_OPTIONS
        | BOOTSTRAP_OPTIONS
        | READ_OPTIONS,
    }


@cache
def words() -> dict[str, tuple[str, ...]]:
    found = {kind: tuple(table) for kind, table in meanings().items()}
    found["functions"] += found.pop("summaries") + found.pop("draws")
    found["procedures"] += found.pop("learners")
    return {"statements": STATEMENTS, "clauses": CLAUSES, "operators": OPERATORS} | found
