"""Runs each subgroup's step, and judges claims on them all."""

from dataclasses import replace

from evalspec.errors import EvalspecError, counted, listed
from evalspec.limits import LimitError
from evalspec.results.common import Per, Result
from evalspec.results.findings import Expectation
from evalspec.results.subgroups import NoResult, Subgroups
from evalspec.statements import claims
from evalspec.statements.per.plan import Branch, PerStep
from evalspec.syntax import nodes
from evalspec.workers import Workers

_MOST_NAMED = 5


def run_per(step: PerStep, workers: Workers) -> Subgroups:
    results = tuple(_result(step, branch, workers) for branch in step.branches)
    step.check_some_succeed()
    return Subgroups(step.column, results, step.notes)


def _result(step: PerStep, branch: Branch, workers: Workers) -> Result:
    per = Per(step.column, branch.value)
    branch.failure = branch.failure or (branch.needs.failure if branch.needs else None)
    if branch.step and not branch.failure:
        try:
            result: Result = replace(step.kind.run(branch.step.plan, workers), per=per)
        except LimitError:
            raise
        except EvalspecError as error:
            branch.failure = error
        else:
            branch.step.result = result
            return result
    assert branch.failure is not None
    return NoResult(
        kind=step.kind.word,
        failure=branch.failure.message,
        statement=step.statement.span.text,
        table_name=step.setting.dataset.name,
        rows=branch.rows,
        rows_used=0,
        seed=step.setting.seed,
        per=per,
    )


def judge_each(statement: nodes.Expect, step: PerStep) -> Expectation:
    """A claim holds only if it does in every subgroup, and so not in one without a result."""
    judged = {
        each.value: None if each.failure else claims.judge(statement, each.step)
        for each in step.branches
    }
    first = next(each for each in judged.values() if each)
    failing = {value: own for value, own in judged.items() if not (own and own.holds)}
    findings = [
        f"where `{step.column}` is `{value}`, "
        + ((own.found.rstrip(".") or "it fails") if own else "there is no result")
        for value, own in list(failing.items())[:_MOST_NAMED]
    ]
    if rest := [f"`{value}`" for value in list(failing)[_MOST_NAMED:]]:
        findings.append(f"it also fails for {listed(rest)}")
    everywhere = f"it holds for {counted(len(judged), 'value')} of `{step.column}`"
    return replace(first, holds=not failing, found=f"{'; '.join(findings) or everywhere}.")
