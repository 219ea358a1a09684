"""Which terms matter: each `drop_one` candidate is tested against the one that has them all."""

from evalspec.statements.compare.contest import Contest, Pair
from evalspec.statements.compare.pairs import judge
from evalspec.statements.compare.result import SIGNIFICANCE, DroppedTerm


def dropped_terms(contest: Contest) -> tuple[DroppedTerm, ...]:
    """Of several models under `drop_one`, those of the one that scores best with all its terms."""
    lacking = {at: e.without for at, e in enumerate(contest.plan.candidates.entries) if e.without}
    losses = contest.standings[contest.plan.deciding].losses
    wholes = [whole for _, whole in lacking.values() if not contest.records[whole].failure]
    best = min(wholes, key=lambda whole: losses[whole], default=None)
    return tuple(
        _judged(term, Pair(contest, whole, at))
        for at, (term, whole) in lacking.items()
        if whole == best
    )


def _judged(term: str, pair: Pair) -> DroppedTerm:
    if pair.contest.records[pair.rival].failure:
        return DroppedTerm(term, pair.leader, pair.rival, None)
    if pair.lead(pair.contest.plan.deciding) <= 0:
        return DroppedTerm(term, pair.leader, pair.rival, False)
    test = judge(pair)
    matters = None if test is None else test.p < SIGNIFICANCE and pair.lead(test.measure) > 0
    return DroppedTerm(term, pair.leader, pair.rival, matters)
