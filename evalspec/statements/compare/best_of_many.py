"""What the best score owes to luck: Tsamardinos, Greasidou and Borboudakis's bootstrap (2018).

Each resample of the independent units picks its own best candidate, which is then scored on the
units that it left out. Nothing is fitted again.
"""

from collections.abc import Sequence

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, sums_by
from evalspec.criteria.criterion import Spread
from evalspec.resampling.draws import multinomial
from evalspec.resampling.samples import generator
from evalspec.statements.compare.contest import Contest
from evalspec.statements.compare.intervals import interval
from evalspec.statements.compare.result import Corrected

_RESAMPLES = 200
_MOST_RIVALS = 500  # Those further behind are hardly ever picked.
_MOST_UNITS = 500  # More are merged, which costs the picks little precision.
_LEAST_UNITS = 5
_LEAST_RIVALS = 3
_WORTH_SAYING = 0.5  # Standard errors.


def corrected_score(contest: Contest, best: int) -> Corrected | None:
    """The deciding score, where being the best of many flatters it."""
    measure = contest.plan.deciding
    standings, metric = contest.standings[measure], contest.metric(measure)
    ranked = np.argsort(standings.losses, kind="stable")[:_MOST_RIVALS].tolist()
    rivals = [each for each in ranked if each != best and np.isfinite(standings.losses[each])]
    heading = contest.plan.headings[measure]

    def spreads(place: int) -> list[Spread]:
        own = (contest.records[each].assessments[heading.criterion] for each in [best, *rivals])
        return [spread for each in own if (spread := each[place].spread)]

    deciding = spreads(heading.metric)
    if metric is None or metric.ideal is not None or len(deciding) < _LEAST_RIVALS:
        return None
    first = deciding[0]
    if (count := min(_MOST_UNITS, int(np.count_nonzero(first.units.weights)))) < _LEAST_UNITS:
        return None
    rng = generator(contest.plan.candidates.setting.seed, "best of many")
    drawn = multinomial(count, _RESAMPLES, rng).astype(float)
    picks = (drawn @ _merged(deciding)[0].T).argmin(axis=1)
    loss = np.clip(first.mean + _excess(deciding, picks, drawn == 0), *metric.bounds)
    luck = (loss - first.mean) / np.sqrt(first.uncertainty[0])
    error_rate = None
    if heading.error_rate is not None:
        errors = spreads(heading.error_rate)
        error_rate = float(np.clip(errors[0].mean + _excess(errors, picks, drawn == 0), 0, 1))
        luck = max(luck, (error_rate - errors[0].mean) / np.sqrt(errors[0].uncertainty[0]))
    if not luck > _WORTH_SAYING:
        return None
    lower, upper = interval(contest, measure, best, float(loss)) or (None, None)
    return Corrected(float(metric.finish(loss, first.response_variance)), lower, upper, error_rate)


def _merged(spreads: Sequence[Spread]) -> tuple[Floats, Floats]:
    """The sums of the losses as candidates × units, and the units' weights."""
    weights = spreads[0].units.weights
    tested = np.flatnonzero(weights)
    labels = np.arange(len(tested)) % _MOST_UNITS
    sums = [sums_by(labels, each.units.sums[tested]) for each in spreads]
    return np.array(sums), sums_by(labels, weights[tested])


def _excess(spreads: Sequence[Spread], picks: Ints, left_out: Bools) -> float:
    """How much worse than the first candidate the picks do, on the units that did not pick them."""
    sums, weights = _merged(spreads)
    return float(((sums[picks] - sums[0]) * left_out).sum() / (left_out @ weights).sum())
