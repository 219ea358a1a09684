"""Inverses of positive definite matrices."""

import numpy as np

from evalspec.arrays import Floats

_WIDE = 100  # From so many columns, LAPACK's own routines repay the import of SciPy's.


def inverse_root(matrix: Floats) -> Floats:
    """An upper triangle whose product with its transpose is the inverse."""
    if len(matrix) >= _WIDE:
        from scipy.linalg import lapack

        return np.asarray(lapack.dtrtri(_upper_factor(matrix), overwrite_c=1)[0])
    scales = matrix.diagonal() ** -0.5  # Penalties span more digits than a plain inverse keeps.
    return (np.linalg.inv(np.linalg.cholesky(matrix * scales * scales[:, None])) * scales).T


def inverse_of(matrix: Floats) -> tuple[Floats, float]:
    """The inverse, and the logarithm of the matrix's determinant."""
    if len(matrix) < _WIDE:
        root = inverse_root(matrix)
        return root @ root.T, -2 * float(np.log(root.diagonal()).sum())
    from scipy.linalg import lapack

    volume = 2 * float(np.log((upper := _upper_factor(matrix)).diagonal()).sum())
    upper = lapack.dpotri(upper, overwrite_c=1)[0]
    inverse = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse, volume


def _upper_factor(matrix: Floats) -> Floats:
    from scipy.linalg import lapack

    upper, failed = lapack.dpotrf(matrix.T if matrix.flags.c_contiguous else matrix)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return np.asarray(upper)
