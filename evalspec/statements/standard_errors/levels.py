"""Standard errors beside a category whose levels are listed, though their columns are not built."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks, numbered, sums_by
from evalspec.learners.fit import Fit
from evalspec.learners.inference import DF_BY_CARRIER, WHOLE, WorkingRegression
from evalspec.resampling.samples import RowSets
from evalspec.results.common import Uncertainty

_CELLS = 2**21  # Of the rows that are gathered at once.
_FEW_ROWS = 12  # So small a set's hat matrix is quicker to build.
_SHIFTS = 24  # They give an inverse square root to eight digits.


def with_levels(found: Uncertainty, fitted: Fit, requested: str | None) -> Uncertainty:
    """Adds the levels' errors, of the kind that `found` has for independent rows."""
    if not fitted.listed_levels or not (inference := fitted.inference):
        return found
    if not (working := inference.working_regression) or not (levels := working.levels):
        return found
    rows, residuals = np.arange(len(levels.codes)), working.residuals
    unscaled = working.level_squares(rows, np.ones(len(rows)))
    own, df = levels.dispersion * unscaled, np.full(len(unscaled), inference.df)
    if found.is_classical:
        return replace(found, levels=(own, df))
    if requested == "hc1":
        spare = np.float64(len(rows) - len(inference.estimates) - inference.absorbed)
        return replace(
            found, levels=(working.level_squares(rows, residuals) * len(rows) / spare, df)
        )
    is_alone = working.leverages > WHOLE
    variances = working.level_squares(
        rows, residuals / np.where(is_alone, np.inf, 1 - working.leverages)
    )
    is_lone = working.level_squares(rows, is_alone.astype(float)) > 1e-12 * unscaled
    variances = np.where(is_lone, own, variances)
    if requested is None:
        carriers = unscaled**2 / _fourth_powers(working)
        df = np.where(is_lone, df, np.minimum(DF_BY_CARRIER * carriers, df))
        variances = np.maximum(variances, levels.least_share * own)
    return replace(found, levels=(variances, df))


def _fourth_powers(working: WorkingRegression) -> Floats:
    """Of each estimate's loadings. The rows of other levels each carry too little to count."""
    levels = working.levels
    assert levels
    codes, own = levels.codes, levels.values * levels.scales[levels.codes]
    through = np.einsum("ij,ji->i", working.basis, levels.from_basis[:, codes])
    is_level = np.arange(len(levels.scales)) > 0
    return sums_by(codes, (own + through) ** 4) + (own[codes == 0] ** 4).sum() * is_level


def enlarged_residuals(
    working: WorkingRegression, labels: Ints, power: float
) -> tuple[Floats, Floats, Bools]:
    """Each set's residuals times (I − H)^−`power`, at 1 or ½; and what one set alone determines.

    That is a direction among the rows, and some levels.
    """
    levels = working.levels
    assert levels
    count, values = len(levels.scales), levels.values
    if labels.max() + 1 == len(labels):
        is_alone = working.leverages > WHOLE
        slack = np.where(is_alone, np.inf, 1 - working.leverages)
        return (
            working.residuals * slack**-power,
            is_alone.astype(float),
            np.zeros(count, dtype=bool),
        )
    cells = numbered(labels * count + levels.codes)[1]
    shares = sums_by(cells, values**2)[cells]
    slacks = np.where(shares > WHOLE, np.inf, 1 - shares)
    columns = np.column_stack([working.basis, working.residuals])
    fitted = np.column_stack([values * sums_by(cells, values * each)[cells] for each in columns.T])
    enlarged, lost = np.zeros((2, len(labels)))
    for rows in alike_sets(labels, columns.shape[1]):
        own = columns[rows]
        if rows.shape[1] > max(_FEW_ROWS, own.shape[2]):
            found = _by_woodbury(own, fitted[rows], slacks[rows][..., None], power)
        else:
            hat = values[rows][..., None] * values[rows][:, None]
            hat *= cells[rows][..., None] == cells[rows][:, None]
            found = _enlarged(hat + own[..., :-1] @ own[..., :-1].mT, own[..., -1:], power)
        enlarged[rows], lost[rows] = (each[..., 0] for each in found)
    is_lone = sums_by(levels.codes, np.isinf(slacks) * 1.0) > 0
    return enlarged, lost, is_lone | is_lone[0]


def _enlarged(hats: Floats, columns: Floats, power: float) -> tuple[Floats, Floats]:
    """(I − hat)^−`power` times each column; and a sum of the directions whose leverage is whole."""
    leverages, axes = np.linalg.eigh(hats)
    is_whole = (leverages > WHOLE)[..., None]
    factors = np.where(is_whole, np.inf, 1 - leverages[..., None]) ** -power
    # Unequal parts, so that those of several directions do not cancel.
    parts = is_whole * np.sqrt(np.arange(axes.shape[1]) + np.pi)[:, None]
    return axes @ (axes.mT @ columns * factors), axes @ parts


def _by_woodbury(
    columns: Floats, fitted: Floats, slacks: Floats, power: float
) -> tuple[Floats, Floats]:
    """The levels' part of the hat matrix is inverted level by level, and the rest added to it.

    `columns` are the basis and then the residuals, and `fitted` is that part times them.
    """
    enlarged, lost = np.zeros((2, *slacks.shape))
    for shift, share in zip(*_partial_fractions(power), strict=True):
        solved = (columns + fitted / (slacks + shift)) / (1 + shift)
        hats, right = np.split(columns[..., :-1].mT @ solved, [-1], axis=-1)
        if shift:
            steps = np.linalg.solve(np.eye(hats.shape[1]) - hats, right)
        else:
            steps, direction = _enlarged(hats, right, 1)
            lost = solved[..., :-1] @ direction
        enlarged += share * (solved[..., -1:] + solved[..., :-1] @ steps)
    return enlarged, lost


def alike_sets(labels: Ints, width: int) -> Iterator[Ints]:
    """Sets × rows, for some sets of one size at a time."""
    sets = RowSets.by_label(np.arange(len(labels)), labels, int(labels.max()) + 1)
    sizes = np.diff(sets.bounds)
    for size in np.unique(sizes[sizes > 0]).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in blocks(len(alike), max(1, _CELLS // max(1, size * width))):
            yield sets.positions[sets.bounds[alike[some], None] + np.arange(size)]


def _partial_fractions(power: float) -> tuple[Floats, Floats]:
    """Shifts and shares for which x^−`power` is Σ share / (x + shift), wherever 1 − x is not whole.

    The root's are those of Hale, Higham and Trefethen (2008), method 3.
    """
    if power == 1:
        return np.zeros(1), np.ones(1)
    from scipy.special import ellipj, ellipk

    least, step = 1 - WHOLE, ellipk(WHOLE) / _SHIFTS
    sn, cn, dn, _ = ellipj((np.arange(_SHIFTS) + 0.5) * step, WHOLE)
    return least * (sn / cn) ** 2, 2 / np.pi * step * np.sqrt(least) * dn / cn**2
