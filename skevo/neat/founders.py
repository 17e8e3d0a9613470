"""The first generation: every input linked to the output, and no hidden node."""

import numpy as np
from sklearn.linear_model import RidgeCV, ridge_regression

from skevo.kernels.least_squares import Doubles
from skevo.neat.activations import IDENTITY, LOGISTIC
from skevo.neat.genome import OUTPUT, innovation
from skevo.neat.population import Genomes
from skevo.neat.samples import Sample, as_table

_ALPHAS = np.logspace(-6, 4, 21)


def choose_ridge(sample: Sample) -> tuple[float, float]:
    """The ridge penalty with the lowest leave-one-out loss, and that loss."""
    X, y, weight = as_table(sample)
    ridge = RidgeCV(_ALPHAS, fit_intercept=False).fit(X, y, weight * sample.n_observations)
    return float(ridge.alpha_), max(-float(ridge.best_score_), 1e-6)


def found_at_random(genomes: Genomes, n_inputs: int, rng: np.random.Generator) -> None:
    """The paper's start: random weights into a logistic output."""
    _found(genomes, rng.uniform(-1, 1, (len(genomes.members), n_inputs)), LOGISTIC)


def found_on_ridge(genomes: Genomes, sample: Sample, alpha: float) -> None:
    """Start from ridge regression, so that hidden nodes need explain only what it leaves."""
    X, y, weight = as_table(sample)
    weights = ridge_regression(X, y, alpha, sample_weight=weight * sample.n_observations)
    _found(genomes, weights, IDENTITY)


def _found(genomes: Genomes, weights: Doubles, activation: int) -> None:
    n_inputs = weights.shape[-1]
    genes, sources = genomes.genes[:, :n_inputs], np.arange(n_inputs)
    genes["innovation"], genes["weight"] = innovation(sources, OUTPUT), weights
    genes["source"], genes["target"] = sources, n_inputs
    genes["activation"], genes["enabled"] = activation, True
    genomes.members["n_genes"] = n_inputs
