"""The first generation: inputs linked straight to the output, and no hidden node."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV, ridge_regression

from skevo.kernels.arrays import Doubles
from skevo.neat.activations import IDENTITY, LOGISTIC
from skevo.neat.genome import BIAS, OUTPUT, innovation
from skevo.neat.population import Genomes
from skevo.neat.samples import Indices, Sample, as_table

_ALPHAS = np.logspace(-6, 4, 21)
# With more inputs than this, starting from only some of them is tried as well.
_WIDE = 32
_SCREENING_ROUNDS = 4


class Ridge(NamedTuple):
    """A linear model for the founders to start from."""

    inputs: Indices
    alpha: float
    loss: float  # by leave-one-out


def choose_ridge(sample: Sample) -> Ridge:
    X, y, weight = as_table(sample)
    choices = [np.arange(X.shape[1])]
    if X.shape[1] > _WIDE:
        choices.append(_screen(X, y, weight))
    ridges = []
    for inputs in choices:
        fit = RidgeCV(_ALPHAS, fit_intercept=False).fit(X[:, inputs], y, weight)
        ridges.append(Ridge(inputs, float(fit.alpha_), -float(fit.best_score_) / weight.mean()))
    return min(ridges, key=lambda ridge: ridge.loss)


def _screen(X: Doubles, y: Doubles, weight: Doubles) -> Indices:
    """The inputs that explain more, given those found before, than the luckiest of noise would."""
    kept, squares = np.array([BIAS]), weight @ X**2
    for _ in range(_SCREENING_ROUNDS):
        residual = y - X[:, kept] @ ridge_regression(X[:, kept], y, 1.0, sample_weight=weight)
        chance = 2 * np.log(X.shape[1]) * np.average(residual**2, weights=weight)
        kept = np.union1d(kept, np.flatnonzero(((weight * residual) @ X) ** 2 > chance * squares))
    return kept


def found_at_random(genomes: Genomes, n_inputs: int, rng: np.random.Generator) -> None:
    """The paper's start: random weights from every input into a logistic output."""
    weights = rng.uniform(-1, 1, (len(genomes.members), n_inputs))
    _found(genomes, n_inputs, np.arange(n_inputs), weights, LOGISTIC)


def found_on_ridge(genomes: Genomes, sample: Sample, ridge: Ridge) -> None:
    """Start from ridge regression, so that hidden nodes need explain only what it leaves."""
    X, y, weight = as_table(sample)
    weights = ridge_regression(X[:, ridge.inputs], y, ridge.alpha, sample_weight=weight)
    _found(genomes, X.shape[1], ridge.inputs, weights, IDENTITY)


def _found(
    genomes: Genomes, n_inputs: int, sources: Indices, weights: Doubles, activation: int
) -> None:
    genes = genomes.genes[:, : len(sources)]
    genes["innovation"], genes["weight"] = innovation(sources, OUTPUT), weights
    genes["source"], genes["target"] = sources, n_inputs
    genes["activation"], genes["enabled"] = activation, True
    genomes.members["n_genes"] = len(sources)
