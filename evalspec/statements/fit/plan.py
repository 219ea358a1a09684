"""The plan of a `fit`."""

from dataclasses import dataclass, replace

from evalspec import limits
from evalspec.errors import EvalspecError
from evalspec.learners.absorbed.many_levels import listing_levels
from evalspec.learners.learner import Learner
from evalspec.plan.binding import bind_candidates, check_cells, make_learner
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.memory import check_memory
from evalspec.plan.rows.setting import bind_setting
from evalspec.statements.kind import Above
from evalspec.statements.standard_errors import SE_OPTION, requested_errors
from evalspec.syntax import nodes
from evalspec.syntax.arguments import share

FIT_OPTIONS = {"level": "the confidence level of the intervals (0.95)"} | SE_OPTION


@dataclass(frozen=True)
class FitPlan:
    together: Candidates  # All the models, on the rows that all of them can use.
    models: tuple[Candidates, ...]  # Each as if it were alone, but on those rows.
    learners: tuple[Learner, ...]
    level: float

    @property
    def candidates(self) -> Candidates:
        """The last is "the model above" for later statements."""
        return self.models[-1]

    def describe(self) -> list[str]:
        return self.together.describe()


def plan_fit(statement: nodes.Analysis, above: Above) -> FitPlan:
    setting = bind_setting(statement, above.catalog, FIT_OPTIONS)
    level = share(setting.options["level"], "`level`") if "level" in setting.options else 0.95
    errors = requested_errors(setting)
    together = bind_candidates(statement.parts, setting, above.catalog, may_absorb=True)
    limits.SIDE_BY_SIDE.check(len(together.entries), statement.span)
    if errors and not any("coefficients" in each.offers for each in together.entries):
        model = together.entries[0].outcome.description
        message = f"`se` is for coefficients, and the {model} has none"
        raise EvalspecError(message, setting.options["se"].span, "remove `se`")
    rows = together.frame.rows
    for option, labels in (("group", rows.groups), ("time", rows.times)):
        if labels is not None and not labels.any():
            message = f"standard errors need at least 2 {option}s, and there is 1"
            raise EvalspecError(message, statement.span, f"remove `{option}`, or use more rows")
    models = tuple(_by_itself(entry, together) for entry in together.entries)
    learners = tuple(map(_learner_of, models))
    return FitPlan(together, models, learners, level)


def _learner_of(model: Candidates) -> Learner:
    entry, rows = model.entries[0], model.frame.rows
    plain = make_learner(entry, model)
    if (learner := listing_levels(plain, rows)) is plain:
        check_cells(entry, model, plain)
    copies, built_rows = learner.copies_to_report(is_weighted=rows.weights is not None), 0
    if rows.times is not None and learner.has_one_residual:
        built_rows = 2 * (int(rows.times.max()) + 1)  # The series, and their cosine transform.
    check_memory(learner, entry, model, copies, built_rows)
    return learner


def _by_itself(entry: Entry, together: Candidates) -> Candidates:
    """With its own predictors, and predicting its response as written rather than a rival's."""
    if len(together.entries) == 1:
        return together
    response = entry.response
    target = replace(response.target, observed=response.target.y, transform=None)
    if response.target.transform:
        entry = replace(entry, response=replace(response, target=target))
    predictors = list({each.value.key: each.value for each in entry.recipe.factors}.values())
    return replace(together, entries=(entry,), predictors=predictors, scale=response.factor)
