"""The ridge regression that guided genomes start from, so that nodes need explain only the rest."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV, ridge_regression

from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.neat.learning.samples import Indices, RowBlocks, as_table, reweighted
from skevo.networks.genome import BIAS

# These numbers are rules of thumb.
_ALPHAS = np.logspace(-6, 4, 21)  # The ridge penalty is one of these.
_WIDE = 32  # With more inputs than this, starting from only some of them is tried as well.
_SCREENING_ROUNDS = 4
_REWEIGHTING_ROUNDS = 6  # A loss other than least squares takes this many fits.
# An exact solution costs the cube of the table's shorter side. Past this length, it is sought in a
# Krylov subspace of so many dimensions instead, at a cost in proportion to the number of cells.
_LONGEST_EXACT = 256
_KRYLOV_DIMENSIONS = 16


class Ridge(NamedTuple):
    inputs: Indices
    alpha: float
    error: float  # This is the mean squared error on rows left out.

    def weights(self, sample: RowBlocks, loss: Loss) -> Doubles:
        """Fit the weights of `inputs` to a sample."""
        sample = sample._replace(inputs=sample.inputs[:, self.inputs])
        return _solve(*_as_least_squares(sample, loss, self.alpha), self.alpha)


def choose_ridge(sample: RowBlocks, loss: Loss) -> Ridge:
    """Find the inputs and the penalty that predict best."""
    inputs = np.arange(sample.inputs.shape[1])
    X, y = _as_least_squares(sample, loss, alpha=1.0)
    ridges = [Ridge(inputs, *_choose_alpha(X, y))]
    if len(inputs) > _WIDE:
        kept = _screen(X, y)
        ridges.append(Ridge(kept, *_choose_alpha(X[:, kept], y)))
    best = min(ridges, key=lambda ridge: ridge.error)
    return best._replace(error=best.error * len(y) / sample.n_observations)


def _as_least_squares(sample: RowBlocks, loss: Loss, alpha: float) -> tuple[Doubles, Doubles]:
    """Scale each row by the root of its weight, so that plain least squares minimises `loss`."""
    X, y, weight = as_table(sample)
    root, residuals, target = np.sqrt(weight * sample.n_observations), y, y
    for _ in range(0 if loss.is_least_squares else _REWEIGHTING_ROUNDS):
        working = reweighted(sample, residuals, loss)
        root = np.sqrt(sample.flat(working.weight) * sample.n_observations)
        target = sample.flat(working.target)
        residuals = y - X @ _solve(X * root[:, None], target * root, alpha)
    X *= root[:, None]
    return X, target * root


def _choose_alpha(X: Doubles, y: Doubles) -> tuple[float, float]:
    """Return the best penalty and its error, leaving out each row or else the last quarter."""
    if min(X.shape) <= _LONGEST_EXACT:
        fit = RidgeCV(_ALPHAS, fit_intercept=False).fit(X, y)
        return float(fit.alpha_), -float(fit.best_score_)
    cut = 3 * len(y) // 4
    projected = X @ _krylov_basis(X[:cut], y[:cut])
    copies = np.tile(y[:cut, None], len(_ALPHAS))
    weights = ridge_regression(projected[:cut], copies, _ALPHAS, solver="svd")
    errors = np.mean((weights @ projected[cut:].T - y[cut:]) ** 2, axis=1)
    return float(_ALPHAS[errors.argmin()]), float(errors.min())


def _solve(X: Doubles, y: Doubles, alpha: float) -> Doubles:
    if min(X.shape) <= _LONGEST_EXACT:
        return ridge_regression(X, y, alpha, check_input=False)
    basis = _krylov_basis(X, y)
    return basis @ _solve(X @ basis, y, alpha)


def _krylov_basis(X: Doubles, y: Doubles) -> Doubles:
    """Return orthonormal columns that span the first steps of conjugate gradients."""
    basis = np.linalg.qr((y @ X)[:, None]).Q
    for _ in range(_KRYLOV_DIMENSIONS - 1):
        basis = np.linalg.qr(np.column_stack([basis, (X @ basis[:, -1]) @ X])).Q
    return basis


def _screen(X: Doubles, y: Doubles) -> Indices:
    """Find the inputs that explain more, given those found before, than the luckiest noise."""
    kept, squares = np.array([BIAS]), np.einsum("ij,ij->j", X, X)
    for _ in range(_SCREENING_ROUNDS):
        residual = y - X[:, kept] @ _solve(X[:, kept], y, 1.0)
        chance = 2 * np.log(X.shape[1]) * (residual @ residual) / squares[BIAS]
        kept = np.union1d(kept, np.flatnonzero((residual @ X) ** 2 > chance * squares))
    return kept
