"""The ridge regression that guided genomes start from, so that nodes need explain only the rest."""

from typing import NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.neat.data.samples import Indices, RowBlocks, as_table, reweighted
from skevo.networks.genome import BIAS

# These numbers are rules of thumb.
_ALPHAS = np.logspace(-6, 4, 21)  # The ridge penalty is one of these.
_WIDE = 32  # With more inputs than this, starting from only some of them is tried as well.
_SCREENING_ROUNDS = 4
_REWEIGHTING_ROUNDS = 6  # A loss other than least squares takes up to this many fits.
# Newton's method ends with a step of this root mean square, 0.2 in log-odds. The error that is left
# is about its square.
_LAST_STEP = 0.08
# An exact solution costs the cube of the table's shorter side. Past this length, it is sought in a
# Krylov subspace of so many dimensions instead, at a cost in proportion to the number of cells.
_LONGEST_EXACT = 256
_KRYLOV_DIMENSIONS = 16
_ROUNDING = 1e-13  # A penalty is at least this share of the sum of squares that it is added to.


class Ridge(NamedTuple):
    inputs: Indices
    alpha: float
    error: float  # This is the mean squared error on rows left out.
    start: Doubles  # Reweighting starts from these weights.

    def weights(self, sample: RowBlocks, loss: Loss) -> Doubles:
        """Fit the weights of `inputs` to a sample."""
        sample = sample._replace(inputs=sample.inputs[:, self.inputs])
        return _fit(sample, loss, self.alpha, self.start)[0]


def count_fits(loss: Loss) -> int:
    """Give the most fits of least squares that one ridge regression takes."""
    return 1 if loss.is_least_squares else _REWEIGHTING_ROUNDS


def choose_ridge(sample: RowBlocks, loss: Loss) -> Ridge:
    """Find the inputs and the penalty that predict best."""
    inputs = np.arange(sample.inputs.shape[1])
    _, X, y = _fit(sample, loss, 1.0, np.zeros(len(inputs)))
    choices = [inputs, _screen(X, y)] if len(inputs) > _WIDE else [inputs]
    trials = [(*_choose_alpha(X[:, kept], y), kept) for kept in choices]
    alpha, error, kept = min(trials, key=lambda trial: trial[1])
    # Only Newton's method forgets its start, which has seen the rows that a member leaves out.
    start = _solve(X[:, kept], y, alpha) if loss.has_known_noise else np.zeros(len(kept))
    return Ridge(kept, alpha, error * len(y) / sample.n_observations, start)


def _fit(sample: RowBlocks, loss: Loss, alpha: float, weights: Doubles) -> tuple[Doubles, ...]:
    """Minimise `loss` from some weights. Give the new ones, and the X and y that they solve."""
    X, y, _ = as_table(sample)
    for _ in range(count_fits(loss)):
        working = sample if loss.is_least_squares else reweighted(sample, y - X @ weights, loss)
        root = np.sqrt(sample.flat(working.weight) * sample.n_observations)
        weighted, target = X * root[:, None], sample.flat(working.target) * root
        before, weights = weights, _solve(weighted, target, alpha)
        step = np.linalg.norm(weighted @ (weights - before)) / np.sqrt(sample.n_observations)
        if loss.has_known_noise and step < _LAST_STEP:
            break
    return weights, weighted, target


def _choose_alpha(X: Doubles, y: Doubles) -> tuple[float, float]:
    """Return the best penalty and its error, leaving out each row or else the last quarter."""
    if min(X.shape) <= _LONGEST_EXACT:
        residuals = _leave_one_out(X, y)
    else:
        cut = 3 * len(y) // 4
        projected = X @ _krylov_basis(X[:cut], y[:cut])
        weights = np.array([_solve(projected[:cut], y[:cut], alpha) for alpha in _ALPHAS])
        residuals = weights @ projected[cut:].T - y[cut:]
    errors = np.mean(residuals**2, axis=1)
    return float(_ALPHAS[errors.argmin()]), float(errors.min())


def _leave_one_out(X: Doubles, y: Doubles) -> Doubles:
    """Give the residuals by (penalty, row). `RidgeCV` would pass over X anew for each penalty."""
    is_wide = X.shape[1] >= len(y)
    squares, axes = np.linalg.eigh(X @ X.T if is_wide else X.T @ X)
    inverses = 1 / (np.maximum(squares, _ROUNDING * squares[-1]) + _ALPHAS[:, None])
    if is_wide:
        return (inverses * (y @ axes)) @ axes.T / (inverses @ axes.T**2)
    scores = (X @ axes).T
    return (y - (inverses * (scores @ y)) @ scores) / np.maximum(
        1 - inverses @ scores**2, _ROUNDING
    )


def _solve(X: Doubles, y: Doubles, alpha: float) -> Doubles:
    """Solve on the table's shorter side. On a bag, scikit-learn's checks would cost far more."""
    if min(X.shape) > _LONGEST_EXACT:
        basis = _krylov_basis(X, y)
        return basis @ _solve(X @ basis, y, alpha)
    is_wide = X.shape[1] > len(y)
    gram = X @ X.T if is_wide else X.T @ X
    gram.flat[:: len(gram) + 1] += np.maximum(alpha, _ROUNDING * gram.diagonal())
    solution = np.linalg.solve(gram, y if is_wide else y @ X).astype(float)
    return solution @ X if is_wide else solution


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
