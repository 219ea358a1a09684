"""Adds or drops the best term, again and again, as R's `step` does."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.learners.linear.scope import Scope
from evalspec.learners.linear.submodels import Stop, Submodels

_TIED = 1e-10  # For each row. Within this, a drop goes before an addition, and then written order.
_WORTHWHILE = 1e-7  # R's least improvement.


@dataclass(frozen=True, eq=False)
class Greedy:
    """Searches among the terms `offered` to each sample, which has `n` rows."""

    scope: Scope
    offered: Bools
    n: Floats
    cost_per_parameter: Floats  # 2 for AIC, and log n for BIC.

    def walk(
        self, models: Submodels, start: Bools, adds: bool, drops: bool, until: int | None = None
    ) -> list[Stop]:
        """Returns every stop on the way to `until` terms, or else to the lowest criterion.

        A sample that has arrived stays where it is while the others go on.
        """
        stops = [models.stop_at(start)]
        going = np.isfinite(stops[0].deviance)
        while True:
            members = stops[-1].members
            if until is not None:
                sizes = (members & self.offered).sum(axis=1)
                going &= sizes < until if adds else sizes > until
            entering = ~members & ~self.scope.lacking_a_margin(members) & adds
            leaving = members & ~self.scope.needed(members) & drops
            movable = (entering | leaving) & self.offered & going[:, None]
            if not movable.any():
                return stops
            terms, going = self._best_moves(models, stops[-1], movable, until is not None)
            if not going.any():
                return stops
            members = members.copy()
            members[going, terms[going]] ^= True
            stops.append(models.stop_at(members))

    def _best_moves(
        self, models: Submodels, stop: Stop, movable: Bools, forced: bool
    ) -> tuple[Ints, Bools]:
        """Each sample's best term to move, and whether to move it."""
        deviance, parameters = models.moved(movable)
        movable = movable & np.isfinite(deviance)
        idle = movable & (parameters == stop.parameters[:, None])
        criteria = deviance + self.cost_per_parameter[:, None] * np.where(movable, parameters, 0)
        scores = np.where(movable & ~idle, criteria, np.inf)
        least = scores.min(axis=1)
        is_best = scores <= (least + _TIED * self.n)[:, None]
        best_drops = is_best & stop.members
        terms = np.where(best_drops.any(axis=1), best_drops.argmax(axis=1), is_best.argmax(axis=1))
        current = stop.deviance + self.cost_per_parameter * stop.parameters
        moves = np.isfinite(least) & (forced | (least < current - _WORTHWHILE))

        # A term that brings no column of its own is the first to go, and the last to come.
        if forced:
            fills = ~moves & idle.any(axis=1)
            terms, moves = np.where(fills, idle.argmax(axis=1), terms), moves | fills
        spare = (idle & stop.members)[:, ::-1]
        sheds = spare.any(axis=1)
        return np.where(sheds, spare.shape[1] - 1 - spare.argmax(axis=1), terms), moves | sheds
