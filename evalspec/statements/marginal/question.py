"""What every statement that questions the model above must plan."""

from dataclasses import dataclass, replace
from typing import Any

from evalspec.errors import EvalspecError
from evalspec.plan.candidates import Candidates
from evalspec.plan.rows.frame import heading
from evalspec.plan.rows.setting import parts_to_show
from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.results.common import Note, Outcome, Result
from evalspec.statements.final import failing_as
from evalspec.statements.kind import Above, PlannedStep
from evalspec.statements.marginal.model import Questioned
from evalspec.syntax import nodes
from evalspec.syntax.arguments import match_options, number, share
from evalspec.workers import Workers

QUESTION_OPTIONS = {
    "level": "the confidence level of the intervals (that of the `fit` above, or 0.95)",
    "at": "for a survival model: the chance of lasting beyond this time, not the relative risk",
}


@dataclass(frozen=True)
class Question:
    statement: nodes.Analysis
    model: PlannedStep[Any, Any]
    level: float
    at: float | None
    show: tuple[str, ...] | None

    @classmethod
    def of(cls, statement: nodes.Analysis, above: Above) -> "Question":
        word = f"`{statement.word}`"
        if above.model is None:
            hint = "write a `fit` or a `compare` above it"
            raise EvalspecError(f"{word} needs a model", statement.span, hint)
        options = match_options(statement.clause("with"), [*QUESTION_OPTIONS, "show"], word)
        level = getattr(above.model.plan, "level", 0.95)
        level = share(options["level"], "`level`") if "level" in options else level
        at = number(options["at"], "`at`") if "at" in options else None
        question = cls(statement, above.model, level, at, parts_to_show(options))
        if at is not None and not question.candidates.entries[0].outcome.is_censored:
            hint = "remove it, or fit `Surv(time, event) ~ …`"
            raise EvalspecError("`at` is for a survival model", options["at"].span, hint)
        if all(each.series_term for each in question.candidates.entries):
            question._refuse_series(question.candidates)
        return question

    @property
    def candidates(self) -> Candidates:
        return self.model.plan.candidates

    def _refuse_series(self, candidates: Candidates) -> None:
        hint = "write `forecast 12`, with `using NAME` for future predictors"
        candidates.refuse_series(f"`{self.statement.word}`", self.statement.span, hint)

    def questioned(self, workers: Workers, in_part: bool = False) -> Questioned:
        """The fit, or the winner, once the statement above has run."""
        assert self.model.result is not None, "steps run in order"
        final = self.model.result.final
        entry = final.finalist.entry
        self._refuse_series(replace(self.candidates, entries=(entry,)))
        with failing_as(entry):
            return Questioned.of(final, workers, self.at, in_part)

    def heading(self, model: Questioned, notes: list[Note]) -> dict[str, Any]:
        """The fields that every such result has. Notes on the rows were given with the model."""
        if model.fit.separated:
            message = (
                "The model is separated: it predicts some rows with a certainty that the data "
                "cannot support, and has no slope there."
            )
            notes = [*notes, Note("separation", message)]
        if model.final.is_winner and model.delta:
            message = (
                f"These rows chose `{model.entry.label}` from its rivals. The intervals take it as "
                "fixed beforehand, and so are too narrow where the choice was close."
            )
            notes = [*notes, Note("after-selection", message)]
        return heading(model.candidates.setting, model.candidates.frame) | {
            "statement": self.statement.span.text,
            "show": self.show,
            "notes": tuple(dict.fromkeys(notes)),
            "final": model.final,
            "formula": model.entry.formula,
            "outcome": model.entry.outcome,
            "quantity": model.quantity,
            "is_chance": model.is_chance,
            "level": self.level,
            "at": self.at,
            "errors": model.delta.uncertainty.description if model.delta else None,
        }


@dataclass(frozen=True, kw_only=True, repr=False)
class QuestionResult(Result):
    formula: str
    outcome: Outcome
    quantity: str  # What is predicted, for a sentence. Backticks mark names.
    is_chance: bool
    level: float
    at: float | None
    errors: str | None  # How the model's standard errors were found; None where it has none.

    @property
    def shared_keys(self) -> JsonObject:
        own = fields_of(self, "formula", "level", "at", "errors")
        return own | fields_of(self.outcome, "response", "family", "classes")
