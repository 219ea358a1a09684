"""Every word of the language with its meaning, gathered from the tables that define them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from evalspec.expressions.functions import DISTRIBUTIONS, FUNCTIONS
from evalspec.expressions.summaries import SUMMARIES
from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.metrics import METRICS
from evalspec.plan.criteria.table import CRITERIA
from evalspec.plan.formulas.factors import TERMS
from evalspec.plan.formulas.responses import FAMILY_NAMES
from evalspec.plan.formulas.term_sets import TERM_SETS
from evalspec.plan.names.binder import COLUMN_FUNCTIONS
from evalspec.plan.recipes.procedures import PROCEDURES
from evalspec.plan.rows.setting import STRUCTURE_OPTIONS
from evalspec.resampling.schemes import SCHEMES
from evalspec.statements.table import STATEMENTS
from evalspec.syntax.grammar import CLAUSES, OPERATORS, statement_words
from evalspec.tables import READ_OPTIONS


@cache
def meanings() -> dict[str, dict[str, str]]:
    def described(table: Mapping[str, Any]) -> dict[str, str]:
        return {name: record.description for name, record in table.items()}

    kinds = STATEMENTS.values()
    options = {name: meaning for kind in kinds for name, meaning in kind.options.items()}
    show = {"show": "the parts of a result, in order: verdict, table, figures, methods"}
    return {
        "functions": described(FUNCTIONS) | COLUMN_FUNCTIONS,
        "summaries": described({k: v for k, v in SUMMARIES.items() if k not in METRICS}),
        "draws": described(DISTRIBUTIONS),
        "terms": TERMS | described(SPECIALS),
        "procedures": described(PROCEDURES) | described(TERM_SETS),
        "learners": described(LEARNERS),
        "families": described(FAMILY_NAMES),
        "criteria": described(CRITERIA),
        "metrics": described(METRICS),
        "schemes": described(SCHEMES),
        **{name: dict(table) for kind in kinds for name, table in kind.vocabularies.items()},
        "options": STRUCTURE_OPTIONS | show | options | READ_OPTIONS,
    }


@cache
def words() -> dict[str, tuple[str, ...]]:
    by_kind = {kind: tuple(table) for kind, table in meanings().items()}
    by_kind["functions"] += by_kind.pop("summaries") + by_kind.pop("draws")
    by_kind["procedures"] += by_kind.pop("learners")
    return {"statements": statement_words(), "clauses": CLAUSES, "operators": OPERATORS} | by_kind
