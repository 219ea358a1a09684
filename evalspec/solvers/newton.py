"""Maximum likelihood by Newton's method in an orthonormal basis, for one sample or for many."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from evalspec.arrays import Bools, Floats, blocks, product, solve_each
from evalspec.errors import FitError
from evalspec.resampling.samples import Samples
from evalspec.solvers.distribution import Distribution, Theta
from evalspec.solvers.gram import Grams, class_information, is_regular, pair_numbers
from evalspec.solvers.separation import is_separated
from evalspec.solvers.theta import ThetaSteps

# Steps are measured by how far they move the linear predictor, as a root mean square.
_SETTLED = 1e-11  # A step this short changes no digit that is reported.
_SETTLED_REFIT = 1e-9  # A sample's fit is one of many, and is never reported by itself.
_NEAR = 1e-3  # Closer than this, the information matrix need not be computed again.
_WIDE = 32  # From this many columns it costs as much as many steps, so it is kept for longer:
_FAR = 0.3  # until a step is this long,
_BRISK = 0.25  # or is more than this share of the step before it.
_ROWS_PER_COLUMN = 100  # With so many, a resample's information is much like that of all rows.
_ROUGH = 0.05  # After a step this long, the next cannot be the last, so it need not be exact.
_SAFE = 0.5  # A canonical link cannot overshoot with a step that moves no row further than this.
_PATIENCE = 25  # R's limit. A separated fit is left where this many steps have taken it.
_MOST_STEPS = 300  # Far beyond R's limit, for the links that converge only linearly.
_CACHED_CELLS = 2**17  # Fits the CPU's cache.
_FEW_PREDICTORS = 4  # With more, their pairs are too many to weigh one by one.
_FLAT = 1e-9  # Information this small may mean that the likelihood has no peak.


@dataclass(frozen=True)
class Solution:
    coefficients: Floats  # Predictors × rank; for many samples, samples × those.
    theta: Floats | None = None
    separated: bool = False


class Newton:
    """The model y ~ Q + offset, where Q is orthonormal under `weights`."""

    def __init__(
        self, q: Floats, y: Floats, offset: Floats | None, weights: Floats, family: Distribution
    ) -> None:
        self.family, self.y, self.offset, self.weights = family, y, offset, weights
        self.grams = Grams(q)
        self.q = q
        self.nbytes = self.grams.nbytes
        typical = family.link.forward(y.mean(keepdims=True))[0] if family.link.is_power else 1
        self._unit = np.sqrt(weights.sum()) * typical

    @cached_property
    def solution(self) -> Solution:
        """The fit under the weights given. Raises `FitError` if it fails."""
        start = self._first_step()
        thetas = ThetaSteps(self.y, self.weights[None]) if self.family.has_theta else None
        current, cleared = Solution(start.coefficients[None], start.theta), False
        step_length, information = np.inf, None
        for count in range(1, _MOST_STEPS):
            score, fresh = self._system(current, self.weights[None], information is None)
            information = fresh if information is None else information
            step = self._steps(information, score).reshape(current.coefficients.shape)
            earlier = step_length
            step_length = np.linalg.norm(step) / self._unit
            is_long = step_length > _NEAR**2
            current = self._descend(current, step) if is_long else _moved(current, step)
            if thetas is not None and current.theta is not None:
                mu = self.family.mean(self.predictors(current.coefficients))
                theta, change = thetas.step(current.theta, mu, slice(None))
                current, step_length = replace(current, theta=theta), max(step_length, change[0])
            settled = step_length < _SETTLED or (count > _PATIENCE and step_length < 1e3 * _SETTLED)
            suspect = count == _PATIENCE or (
                settled and not self._is_regular(information, _FLAT)[0]
            )
            if suspect and not cleared:
                if is_separated(self.family, self.q, self.y, (step[0], current.coefficients[0])):
                    return Solution(current.coefficients[0], current.theta, separated=True)
                cleared = True
            if settled:
                return Solution(current.coefficients[0], current.theta)
            # Steps that are short, and shrink this fast, leave the information all but unchanged.
            if not step_length < min(_NEAR, earlier * _BRISK**2):
                information = None
        raise FitError(f"the fit did not converge in {_MOST_STEPS} steps")

    def refit(
        self,
        weights: Floats,
        start: Solution | None = None,
        information: Floats | None = None,
        approaches: bool = False,
    ) -> tuple[Solution, Bools]:
        """A fit for each row of `weights`, from `start` or `solution`, and whether it settled.

        `information` is the samples' at the start, where that is known. If it `approaches`, its
        first steps are cheap ones from `solution`.
        """
        start, count = start or self.solution, len(weights)
        theta = None if start.theta is None else np.repeat(start.theta, count)
        thetas = None if theta is None else ThetaSteps(self.y, weights)
        solved, active = np.zeros(count, dtype=bool), np.arange(count)
        # The first step starts all the samples at one point, where their rows' scores are the same.
        at, lengths = Solution(start.coefficients[None], start.theta), np.full(count, np.inf)
        if approaches and not start.separated:
            at, lengths = self._approached(weights)
        coefficients = np.broadcast_to(at.coefficients, (count, *start.coefficients.shape)).copy()
        is_stale = False
        is_exact = self.family.observes_information and thetas is None
        for done in range(0 if start.separated else 2 * _PATIENCE):
            if information is None or is_stale:
                score, information = self._system(at, weights)
            else:
                is_exact &= not done
                score = self._system(at, weights, informs=False)[0]
            step = self._steps(information, score)
            coefficients[active] += step.reshape(len(active), *start.coefficients.shape)
            earlier, lengths = lengths, np.linalg.norm(step, axis=1) / self._unit
            if thetas is not None and theta is not None:
                mu = self.family.mean(self.predictors(coefficients[active]))
                theta[active], change = thetas.step(theta[active], mu, active)
                lengths = np.maximum(lengths, change)
            # What is left to go. Exact steps square their rate of shrinking, and others keep it.
            rate = np.minimum(1, lengths / earlier) if done or approaches else 1
            settled = lengths * rate ** (1 + is_exact) < _SETTLED_REFIT
            ended = active[settled]
            solved[ended] = self._is_regular(information[settled], 1e3 * _FLAT)
            if self.family.link.is_power:  # The score may have roots at negative means too.
                is_negative = self.predictors(coefficients[ended])[:, 0] <= 0
                solved[ended] &= ~(is_negative & (weights[settled] > 0)).any(axis=1)
            going = ~settled & (lengths < 10) & ((done < 10) | (lengths < 100 * _NEAR))
            if not going.any():
                break
            is_stale = self._is_stale(lengths[going], earlier[going])
            if not going.all():
                active, weights = active[going], weights[going]
                lengths, information = lengths[going], information[going]
            at = Solution(coefficients[active], None if theta is None else theta[active])
        return Solution(coefficients, theta), solved

    def refit_samples(self, samples: Samples) -> tuple[Solution, Bools]:
        """Refits each sample. A fold's information is its base's, less its missing rows'."""
        rows, rank = self.q.shape
        is_plain = self.family.predictors == 1
        if samples.drawn is not None and is_plain and not self.family.has_theta:
            is_long = rows >= _ROWS_PER_COLUMN * rank and isinstance(self.q, np.ndarray)
            return self.refit(samples.weights, approaches=is_long)
        if samples.removed is None or rank < _WIDE or not is_plain:
            return self.refit(samples.weights)
        eta = self.predictors(self.solution.coefficients[None])[0, 0]
        by_row = self.family.derivatives(self.y, eta, self.solution.theta)[1] * samples.base.weights
        information = self.grams.weighted(by_row[None]) - self.grams.within(samples.removed, by_row)
        return self.refit(samples.weights, information=information)

    def _approached(self, weights: Floats) -> tuple[Solution, Floats]:
        """Points near the samples' peaks, and the length of the last step to each.

        The first step borrows the information of all rows, and a second is in single precision.
        Neither can move a peak, which exact steps then find.
        """
        steps = product(weights, self._influence.T)
        coefficients, link = self.solution.coefficients + steps[:, None], self.family.link
        keeps_digits = link.name == self.family.canonical and not link.is_power
        is_far = np.linalg.norm(steps, axis=1).max() > _ROUGH * self._unit
        if is_far and keeps_digits and self.q.shape[1] < _WIDE:
            at = Solution(_single(coefficients))
            score, information = self._in_single_precision.derivatives(at, _single(weights))
            steps = _solve(information, score)
            coefficients += steps[:, None]
        return Solution(coefficients), np.linalg.norm(steps, axis=1) / self._unit

    @cached_property
    def _influence(self) -> Floats:
        """How far one more of each row would move the fit, as rank × rows."""
        eta = self.predictors(self.solution.coefficients[None])[0]
        score, information = self.family.derivatives(self.y, eta, None)
        inverse = np.linalg.inv(self.grams.weighted(self.weights * information)[0])
        return inverse @ (self.grams.columns * score)

    @cached_property
    def _in_single_precision(self) -> "Newton":
        offset = None if self.offset is None else _single(self.offset)
        return Newton(_single(self.q), _single(self.y), offset, self.weights, self.family)

    def _system(self, at: Solution, weights: Floats, informs: bool = True) -> tuple[Floats, Floats]:
        """The `derivatives`, with each information in whatever form the next two methods take."""
        return self.derivatives(at, weights, informs)

    def _steps(self, information: Floats, score: Floats) -> Floats:
        return _solve(information, score)

    def _is_regular(self, information: Floats, least: float) -> Bools:
        return is_regular(information, least)

    def _is_stale(self, lengths: Floats, earlier: Floats) -> bool:
        """Whether new information matrices would repay their cost, after steps of these lengths."""
        if self.q.shape[1] * self.family.predictors < _WIDE:
            return bool(lengths.max() > _NEAR)
        return bool(lengths.max() > _FAR or (lengths > _BRISK * earlier).any())

    def predictors(self, coefficients: Floats, rows: slice = slice(None)) -> Floats:
        """Returns the linear predictors, as samples × predictors × rows."""
        count, predictors, rank = coefficients.shape
        flat = coefficients.reshape(count * predictors, rank) @ self.grams.columns[:, rows]
        eta = flat.reshape(count, predictors, flat.shape[1])
        return eta if self.offset is None else eta + self.offset[rows]

    def derivatives(
        self, at: Solution, weights: Floats, informs: bool = True
    ) -> tuple[Floats, Floats]:
        """Each sample's score vector and, if it `informs`, its information matrix."""
        (count, n), rank, predictors = weights.shape, self.q.shape[1], self.family.predictors
        if predictors > _FEW_PREDICTORS:
            return self._of_many_classes(at, weights, informs)
        pairs, theta = predictors * (predictors + 1) // 2, _deep(at.theta)
        scores, grams = np.zeros((count * predictors, rank)), np.zeros((count * pairs, rank, rank))
        # Rows go in blocks, so that each of the many passes over them finds them in the cache.
        for rows in blocks(n, max(1024, _CACHED_CELLS // (count * predictors + 1))):
            eta, block = self.predictors(at.coefficients, rows), weights[:, None, rows]
            score, information = self.family.derivatives(self.y[rows], eta, theta, informs)
            weighted = (score * block).reshape(len(scores), -1)
            scores += product(weighted, self.grams.columns[:, rows].T)
            if informs:
                grams += self.grams.weighted((information * block).reshape(len(grams), -1), rows)
        if predictors > 1:
            grams = grams.reshape(count, pairs, rank, rank)[:, pair_numbers(predictors)]
            grams = grams.transpose(0, 1, 3, 2, 4)
        width = predictors * rank
        return scores.reshape(count, width), grams.reshape(count, width, width)

    def _of_many_classes(
        self, at: Solution, weights: Floats, informs: bool
    ) -> tuple[Floats, Floats]:
        """The same, a sample at a time."""
        (count, n), (_, predictors, rank) = weights.shape, at.coefficients.shape
        scores = np.zeros((count, predictors, rank))
        information = np.zeros((count, predictors * rank, predictors * rank))
        for rows in blocks(n, max(1024, _CACHED_CELLS // predictors)):
            columns = self.grams.columns[:, rows]
            for index, own in enumerate(weights[:, rows]):
                if index < len(at.coefficients):  # Otherwise all the samples are at one point.
                    eta = self.predictors(at.coefficients[index, None], rows)[0]
                    score, chances = self.family.derivatives(self.y[rows], eta, None, False)
                scores[index] += score @ (columns * own).T
                if informs:
                    information[index] += class_information(columns, chances, own)
        return scores.reshape(count, -1), information

    def _first_step(self) -> Solution:
        """Starts as R does, by weighted least squares on a predictor guessed from y."""
        if self.family.predictors > 1:
            return Solution(np.zeros((self.family.predictors, self.q.shape[1])))
        guess, theta = (
            self.family.first_guess(self.y),
            np.ones(1) if self.family.has_theta else None,
        )
        score, information = self.family.derivatives(self.y, guess, theta)
        unexplained = guess if self.offset is None else guess - self.offset
        target = (self.weights * (information * unexplained + score)) @ self.q
        start = _solve(self.grams.weighted(self.weights * information), target)
        if self.family.link.is_power and self.predictors(start[None]).min() <= 0:
            # No step leads back from a negative mean. R gives up here, and asks for a start.
            flat = self.family.link.forward(np.full(len(self.y), self.y.mean()))
            start = (self.weights * (flat - (guess - unexplained))) @ self.q
        return Solution(start, theta)

    def _descend(self, current: Solution, step: Floats) -> Solution:
        """Takes the step, halved until the deviance does not rise."""
        eta = self.predictors(current.coefficients)
        largest_move = np.abs(self.predictors(current.coefficients + step) - eta).max(initial=0)
        link = self.family.link
        if largest_move < _SAFE and link.name == self.family.canonical and not link.is_power:
            return _moved(current, step)
        ceiling = self._deviance(eta, current.theta) * (1 + 1e-10) + 1e-12
        for _ in range(40):
            moved = _moved(current, step)
            if self._deviance(self.predictors(moved.coefficients), current.theta) <= ceiling:
                return moved
            step = step / 2
        raise FitError("the fit did not converge: no step improves its likelihood")

    def _deviance(self, eta: Floats, theta: Theta) -> float:
        return float(self.weights @ self.family.objective(self.y, eta[0], theta))


def _moved(current: Solution, step: Floats) -> Solution:
    return Solution(current.coefficients + step, current.theta)


def _single(values: Floats) -> Floats:
    return cast(Floats, values.astype(np.float32))


def _deep(theta: Theta) -> Theta:
    return None if theta is None else np.reshape(theta, (-1, 1, 1))


def _solve(information: Floats, score: Floats) -> Floats:
    # A trace of ridge keeps a singular sample from stopping its batch. It cannot move the answer,
    # which is where the score is zero.
    ridge = 1e-15 * np.einsum("bii->b", information) + 1e-300
    steadied = information + ridge[:, None, None] * np.eye(score.shape[1])
    return solve_each(steadied, score)
