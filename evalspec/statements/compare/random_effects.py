"""What a comparison does for candidates that have random effects."""

import numpy as np

from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.in_sample import Information
from evalspec.errors import listed
from evalspec.learners.mixed.nesting import adds_variances, ratio_p
from evalspec.plan.recipes.recipe import PlainRecipe
from evalspec.results.common import Note
from evalspec.statements.compare.contest import Pair, PairTest
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.random_groups import random_groups

_SPLITS_SEEN = 10  # Enough to tell whether held-out rows are of known groups.


def on_boundary(pair: Pair) -> PairTest | None:
    """For a leader by a likelihood criterion that is the rival with more random effects."""
    contest, (leader, rival), parameters = pair.contest, pair.entries, pair.parameters
    if not (parameters and isinstance(contest.criterion(contest.plan.deciding), Information)):
        return None
    if leader.response is not rival.response or not all(
        isinstance(each.recipe, PlainRecipe) for each in pair.entries
    ):
        return None
    whole, part = leader.recipe.side, rival.recipe.side
    adds = adds_variances(whole.specials, part.specials)
    fixed = [
        ({t.key for t in s.terms}, s.intercept, {o.key for o in s.offsets}) for s in (whole, part)
    ]
    if adds is None or fixed[0] != fixed[1] or parameters[0] <= parameters[1]:
        return None
    ahead, behind = (contest.fit(each).likelihood for each in (pair.leader, pair.rival))
    assert ahead is not None and behind is not None
    statistic = 2 * (ahead.log_likelihood - behind.log_likelihood)
    p = ratio_p(statistic, parameters[0] - parameters[1], adds)
    name = "a likelihood ratio test of the extra " + (
        "random effects, allowing for a variance's boundary at zero" if adds else "correlations"
    )
    return PairTest(contest.plan.deciding, p, name) if np.isfinite(p) else None


def question_notes(plan: ComparePlan) -> list[Note]:
    """Held-out scores answer for new rows of known groups, or for new groups: says which."""
    candidates = plan.candidates
    groupings = random_groups(candidates.entries, candidates.frame)
    criterion = next((each for each in plan.criteria if isinstance(each, CrossValidation)), None)
    if not groupings or criterion is None:
        return []
    splits = criterion.shown(candidates.everything).all_splits(candidates.everything)
    known: list[str] = []
    new: list[str] = []
    for label, groups in groupings:
        sizes, unseen, tested = np.bincount(groups), 0, 0
        for index in range(min(_SPLITS_SEEN, len(splits.tested))):
            left = sizes - np.bincount(groups[splits.removed[index]], minlength=len(sizes))
            unseen += int((left[groups[splits.tested[index]]] == 0).sum())
            tested += len(splits.tested[index])
        (new if unseen == tested else known).append(label)
    sentences = []
    if new:
        sentences.append(
            f"The held-out scores are for new groups of {listed([f'`{e}`' for e in new])}, which "
            "get the average over groups."
        )
    if known:
        sentences.append(
            f"{'They' if new else 'The held-out scores'} are for new rows of known groups of "
            f"{listed([f'`{e}`' for e in known])}, which get their own group's effect."
        )
        if not (candidates.setting.structure.declared or ":" in known[0]):
            sentences.append(f"To ask about new groups, write `with group = {known[0]}`.")
    return [Note("held-out-groups", " ".join(sentences))]
