"""Inverses of positive definite matrices."""

import numpy as np

from evalspec.arrays import Floats

_WIDE = 100  # From so many columns, LAPACK's own routines repay the import of SciPy's.


def inverse_root(matrix: Floats) -> Floats:
    """An upper triangle whose product with its transpose is the inverse."""
    scales = matrix.diagonal() ** -0.5  # Penalties span more digits than a plain inverse keeps.
    lower = np.linalg.cholesky(matrix * scales * scales[:, None])
    if len(matrix) < _WIDE:
        return (np.linalg.inv(lower) * scales).T
    from scipy.linalg import lapack

    return np.asarray(lapack.dtrtri(lower.T, overwrite_c=1)[0] * scales[:, None])


def inverse_of(matrix: Floats) -> tuple[Floats, float]:
    """The inverse, and the logarithm of the matrix's determinant."""
    root = inverse_root(matrix)
    return root @ root.T, -2 * float(np.log(root.diagonal()).sum())
