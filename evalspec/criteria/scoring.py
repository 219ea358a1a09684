"""Scores learners by criteria, in chunks that any number of workers can take."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from evalspec.criteria.criterion import Assessment, Criterion
from evalspec.errors import FitError
from evalspec.learners.fit import FitSummary
from evalspec.learners.learner import Learner, numerical_failures
from evalspec.resampling.samples import Sample

_GRAM_CELLS = 2**22  # Of a batch's Gram matrices.
_SMALL_CELLS = 2**16  # On fewer, the time goes in Python rather than in NumPy.
_MANY_PREDICTIONS = 2**20  # To score so many on two threads repays reading the table twice.


@dataclass(frozen=True)
class ScoringJob:
    learners: Sequence[Learner]
    criteria: Sequence[Criterion]
    sample: Sample
    width: int  # About how many columns the widest learner has.

    @property
    def batch(self) -> int:
        """How many folds are fitted at once. It depends on the spec and the data alone."""
        rows = len(self.sample.rows)
        wanted = [each.batch_size(rows, self.width) for each in self.learners]
        if rows >= _SMALL_CELLS and rows * len(self.learners) >= _MANY_PREDICTIONS:
            wanted.append(max((each.fits(self.sample) + 1) // 2 for each in self.criteria) or 1)
        coefficients = self.width * max(each.target.width for each in self.learners)
        return min(*wanted, max(1, _GRAM_CELLS // coefficients**2))


class Chunk(NamedTuple):
    learners: slice
    criterion: int | None  # None for the fits to all rows.
    piece: Any = None


@dataclass
class Scorecard:
    """All that was found of one learner. Lists follow the criteria."""

    summary: FitSummary | None = None  # Of the fit to all rows, which is too large to keep.
    failure: str | None = None
    assessments: list[list[Assessment]] = field(default_factory=list)
    whole: list[Any] = field(default_factory=list)
    gathered: dict[int, Any] = field(default_factory=dict)


Task: TypeAlias = Callable[[ScoringJob, Chunk], list[Any]]


class Map(Protocol):
    def __call__(
        self,
        task: Task,
        job: ScoringJob,
        chunks: list[Chunk],
        /,
        *,
        is_light: bool,
        python_seconds: float,
    ) -> Iterable[Any]: ...


def in_turn(task: Task, job: ScoringJob, chunks: list[Chunk], **_: object) -> Iterable[Any]:
    return (task(job, chunk) for chunk in chunks)


def score(
    job: ScoringJob, blocks: Sequence[slice] = (slice(None),), run: Map = in_turn
) -> list[Scorecard]:
    """`blocks` are the runs of learners that go together, and so can share work."""
    batch = job.batch
    works = [each.shared_work for each in job.criteria]
    doers = [works.index(each) for each in works]
    pieces = [
        (index, piece)
        for index in dict.fromkeys(doers)
        for piece in job.criteria[index].pieces(job.sample, batch)
    ]
    chunks = [Chunk(block, *work) for block in blocks for work in [(None, None), *pieces]]
    records = [Scorecard() for _ in job.learners]
    # A lone piece mostly waits for the fits to all rows.
    is_light = len(chunks) <= 2 or _are_small(job, len(pieces))
    results = run(work_on, job, chunks, is_light=is_light, python_seconds=_python_seconds(job))
    for chunk, findings in zip(chunks, results, strict=True):
        own = records[chunk.learners], job.learners[chunk.learners], findings
        for record, learner, finding in zip(*own, strict=True):
            if chunk.criterion is None:
                vars(record).update(vars(finding))
            elif not isinstance(so_far := record.gathered.get(chunk.criterion), FitError):
                criterion = job.criteria[chunk.criterion]
                if not isinstance(finding, FitError):
                    finding = criterion.gather(so_far, finding)
                    criterion.condense(finding, chunk.piece, learner.target, job.sample)
                record.gathered[chunk.criterion] = finding
    with np.errstate(all="ignore"):
        for record in records:
            found = {
                at: record.gathered[by] for at, by in enumerate(doers) if by in record.gathered
            }
            record.gathered = {
                at: each if isinstance(each, FitError) else job.criteria[at].own_part(each)
                for at, each in found.items()
            }
            record.assessments = [_assess(job, record, index) for index in range(len(job.criteria))]
    return records


def _are_small(job: ScoringJob, pieces: int) -> bool:
    sample, rows = job.sample, len(job.sample.rows)
    if any(learner.is_slow(rows) for learner in job.learners):
        return False
    are_plain = all(learner.shares_work(rows) for learner in job.learners)
    refitting = (each for each in job.criteria if not (are_plain and each.has_formula(sample)))
    fits = sum(each.fits(sample) for each in refitting) / max(1, pieces)
    return max(1, fits) * rows * job.width < _SMALL_CELLS


def _python_seconds(job: ScoringJob) -> float:
    each_fit = sum(learner.python_seconds for learner in job.learners)
    return each_fit and each_fit * sum(each.fits(job.sample) for each in job.criteria)


def work_on(job: ScoringJob, chunk: Chunk) -> list[Any]:
    learners = job.learners[chunk.learners]
    # Overflow and its kin are found in the results, where the row can be named.
    with np.errstate(all="ignore"):
        if chunk.criterion is None:
            return [_on_all_rows(job, learner) for learner in learners]
        return job.criteria[chunk.criterion].on_piece(chunk.piece, learners, job.sample)


def _on_all_rows(job: ScoringJob, learner: Learner) -> Scorecard:
    try:
        with numerical_failures():
            fitted = learner.fit(job.sample)
            record = Scorecard(fitted.summary())
    except FitError as error:
        return Scorecard(failure=str(error))
    for criterion in job.criteria:
        try:
            with numerical_failures():
                record.whole.append(criterion.on_all_rows(fitted))
        except FitError as error:
            record.whole.append(error)
    return record


def _assess(job: ScoringJob, record: Scorecard, index: int) -> list[Assessment]:
    criterion = job.criteria[index]
    if record.whole:
        findings = record.whole[index], record.gathered.get(index)
        errors = [each for each in findings if isinstance(each, FitError)]
        if not errors:
            return criterion.assess(*findings, job.sample)
        record.failure = record.failure or f"in `{criterion.label}`, {errors[0]}"
    return [Assessment(np.nan)] * max(1, len(criterion.metrics))
