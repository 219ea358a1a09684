"""The statements that have a result. Each has a folder, and a line in the grammar."""

from typing import Any

from evalspec.errors import EvalspecError, listed
from evalspec.statements.bootstrap.statement import BOOTSTRAP
from evalspec.statements.compare.statement import COMPARE
from evalspec.statements.effects.statement import EFFECTS
from evalspec.statements.fit.statement import FIT
from evalspec.statements.forecast.statement import FORECAST
from evalspec.statements.kind import StatementKind
from evalspec.statements.predict.statement import PREDICT
from evalspec.syntax import nodes

_KINDS: tuple[StatementKind[Any, Any], ...] = (
    FIT,
    COMPARE,
    BOOTSTRAP,
    EFFECTS,
    PREDICT,
    FORECAST,
)
STATEMENTS = {kind.word: kind for kind in _KINDS}
_CLAUSES = {"data": ("where", "with")} | {kind.word: (*kind.clauses, "per") for kind in _KINDS}


def check_clauses(statement: nodes.Statement) -> None:
    """The grammar lets any clause stand wherever one can, so that this can say whose it is."""
    word = statement.word if isinstance(statement, nodes.Analysis) else "data"
    for clause in statement.clauses:
        if clause.word not in _CLAUSES[word]:
            takes = listed([f"`{each}`" for each in _CLAUSES[word]])
            owners = [f"`{other}`" for other, words in _CLAUSES.items() if clause.word in words]
            hint = f"it takes {takes}; `{clause.word}` belongs to {listed(owners)}"
            raise EvalspecError(f"`{word}` takes no `{clause.word}`", clause.span, hint)
