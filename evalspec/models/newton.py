"""Maximum likelihood by Newton's method in an orthonormal basis, for one sample or for many."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats, solve_each
from evalspec.errors import FitError
from evalspec.models.families import Family, Theta
from evalspec.models.gram import Grams, is_regular, pair_numbers
from evalspec.models.separation import is_separated
from evalspec.models.theta import ThetaSteps

# Steps are measured by how far they move the linear predictor, as a root mean square.
_SETTLED = 1e-11
_NEAR = 1e-3  # Closer than this, the information matrix need not be computed again.
_SAFE = 0.5  # A canonical link cannot overshoot with a step that moves no row further than this.
_PATIENCE = 25  # R's limit. A separated fit is left where this many steps have taken it.
_MOST_STEPS = 300
_FLAT = 1e-9  # Information this small may mean that the likelihood has no peak.


@dataclass(frozen=True)
class Solution:
    coefficients: Floats  # Predictors × rank; for many samples, samples × those.
    theta: Floats | None = None
    separated: bool = False


class Newton:
    """The model y ~ Q + offset, where Q is orthonormal under `weights`."""

    def __init__(
        self, q: Floats, y: Floats, offset: Floats | None, weights: Floats, family: Family
    ) -> None:
        self.family, self.y, self.offset, self.weights = family, y, offset, weights
        self.grams = Grams(q)
        self.q = q
        self.nbytes = self.grams.nbytes + q.nbytes
        # The inverse link puts the predictor in the response's units; no other link does.
        self._unit = np.sqrt(weights.sum()) / (y.mean() if family.link.name == "inverse" else 1)

    @cached_property
    def solution(self) -> Solution:
        """The fit under the weights given, from a cold start. Raises `FitError` if it fails."""
        theta = np.ones(1) if self.family.has_theta else None
        thetas = ThetaSteps(self.y, self.weights[None]) if self.family.has_theta else None
        found, cleared = Solution(self._first_step(theta)[None], theta), False
        for count in range(1, _MOST_STEPS):
            eta = self.predictors(found.coefficients)
            score, information = self.derivatives(eta, self.weights[None], found.theta)
            step = _solve(information, score).reshape(found.coefficients.shape)
            size = np.linalg.norm(step) / self._unit
            found = self._descend(found, eta, step) if size > _NEAR**2 else _moved(found, step)
            if thetas is not None and found.theta is not None:
                mu = self.family.mean(self.predictors(found.coefficients))
                theta, change = thetas.step(found.theta, mu, slice(None))
                found, size = replace(found, theta=theta), max(size, change[0])
            settled = size < _SETTLED or (count > _PATIENCE and size < 1e3 * _SETTLED)
            suspect = count == _PATIENCE or (settled and not is_regular(information, _FLAT)[0])
            if suspect and not cleared:
                if is_separated(self.family, self.q, self.y, (step[0], found.coefficients[0])):
                    return Solution(found.coefficients[0], found.theta, separated=True)
                cleared = True
            if settled:
                return Solution(found.coefficients[0], found.theta)
        raise FitError(f"the fit did not converge in {_MOST_STEPS} steps")

    def refit(self, weights: Floats, start: Solution | None = None) -> tuple[Solution, Bools]:
        """A fit for each row of `weights`, from `start` or `solution`, and whether it settled."""
        start, count = start or self.solution, len(weights)
        coefficients = np.repeat(start.coefficients[None], count, axis=0)
        theta = None if start.theta is None else np.repeat(start.theta, count)
        thetas = None if theta is None else ThetaSteps(self.y, weights)
        solved, active = np.zeros(count, dtype=bool), np.arange(count)
        eta, sizes = self.predictors(start.coefficients[None]), np.full(count, np.inf)
        for done in range(0 if start.separated else 2 * _PATIENCE):
            own_theta = None if theta is None else theta[active if done else [0]]
            if sizes.max() > _NEAR:
                score, information = self.derivatives(eta, weights, own_theta)
            else:
                score = self.score(
                    self.family.derivatives(self.y, eta, _deep(own_theta))[0], weights
                )
            step = _solve(information, score)
            coefficients[active] += step.reshape(len(active), *start.coefficients.shape)
            earlier, sizes = sizes, np.linalg.norm(step, axis=1) / self._unit
            if thetas is not None and theta is not None:
                mu = self.family.mean(self.predictors(coefficients[active]))
                theta[active], change = thetas.step(theta[active], mu, active)
                sizes = np.maximum(sizes, change)
            # What is left to go, if the steps keep shrinking at their present rate.
            left = sizes * np.minimum(1, sizes / earlier) if done else sizes
            settled = left < _SETTLED
            solved[active[settled]] = is_regular(information[settled], 1e3 * _FLAT)
            going = ~settled & (sizes < 10) & ((done < 10) | (sizes < 100 * _NEAR))
            if not going.any():
                break
            if not going.all():
                active, weights = active[going], weights[going]
                sizes, information = sizes[going], information[going]
            eta = self.predictors(coefficients[active])
        return Solution(coefficients, theta), solved

    def predictors(self, coefficients: Floats) -> Floats:
        """Samples × predictors × rows."""
        count, predictors, rank = coefficients.shape
        flat = coefficients.reshape(count * predictors, rank) @ self.grams.columns
        eta = flat.reshape(count, predictors, -1)
        return eta if self.offset is None else eta + self.offset

    def derivatives(self, eta: Floats, weights: Floats, theta: Theta) -> tuple[Floats, Floats]:
        """Each sample's score vector and information matrix."""
        score, information = self.family.derivatives(self.y, eta, _deep(theta))
        count, width = len(weights), self.family.predictors * self.q.shape[1]
        blocks = self.grams.weighted((information * weights[:, None]).reshape(-1, len(self.y)))
        if self.family.predictors > 1:
            blocks = blocks.reshape(count, len(blocks) // count, *blocks.shape[1:])
            blocks = blocks[:, pair_numbers(self.family.predictors)].transpose(0, 1, 3, 2, 4)
        return self.score(score, weights), blocks.reshape(count, width, width)

    def score(self, by_row: Floats, weights: Floats) -> Floats:
        flat = (by_row * weights[:, None]).reshape(-1, len(self.y))
        return flat.dot(self.grams.columns.T).reshape(len(weights), -1)

    def _first_step(self, theta: Theta) -> Floats:
        """As in R: weighted least squares on a predictor guessed from the responses."""
        guess = self.family.first_guess(self.y)
        if self.family.predictors > 1:
            return np.zeros((self.family.predictors, self.q.shape[1]))
        score, information = self.family.derivatives(self.y, guess, theta)
        unexplained = guess if self.offset is None else guess - self.offset
        target = (self.weights * (information * unexplained + score)) @ self.q
        return _solve(self.grams.weighted(self.weights * information), target)

    def _descend(self, found: Solution, eta: Floats, step: Floats) -> Solution:
        """Takes the step, halved until the deviance does not rise."""
        reach = np.abs(self.predictors(found.coefficients + step) - eta).max(initial=0)
        if reach < _SAFE and self.family.link.name == self.family.canonical:
            return _moved(found, step)
        ceiling = self._deviance(eta, found.theta) * (1 + 1e-10) + 1e-12
        for _ in range(40):
            moved = _moved(found, step)
            if self._deviance(self.predictors(moved.coefficients), found.theta) <= ceiling:
                return moved
            step = step / 2
        raise FitError("the fit did not converge: no step improves its likelihood")

    def _deviance(self, eta: Floats, theta: Theta) -> float:
        return float(self.weights @ self.family.deviance(self.y, self.family.mean(eta[0]), theta))


def _moved(found: Solution, step: Floats) -> Solution:
    return Solution(found.coefficients + step, found.theta)


def _deep(theta: Theta) -> Theta:
    return None if theta is None else np.reshape(theta, (-1, 1, 1))


def _solve(information: Floats, score: Floats) -> Floats:
    # A trace of ridge keeps a singular sample from stopping its batch. It cannot move the answer,
    # which is where the score is zero.
    ridge = 1e-15 * np.einsum("bii->b", information) + 1e-300
    steadied = information + ridge[:, None, None] * np.eye(score.shape[1])
    return solve_each(steadied, score)
