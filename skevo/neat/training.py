"""Train a genome's weights by Adam, one block of rows a step.

The penalty on weights is in proportion to the genome's loss over the number of rows, as a Gaussian
prior's is. Few or noisy rows thus get a smooth network, and many clean ones an exact one.
"""

import math

import numpy as np

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper
from skevo.kernels.random import below
from skevo.kernels.simd import load, store, total, zeros
from skevo.neat.activations import GAINS, slope
from skevo.neat.evaluation import forward, value_at
from skevo.neat.genome import BIAS, Genes
from skevo.neat.samples import Sample
from skevo.neat.settings import Settings
from skevo.neat.workspace import Workspace

f32 = np.float32

# The priors' precisions: of links from hidden nodes to the output, and of links into hidden nodes.
OUTPUT_PENALTY = 150.0
_HIDDEN_PENALTY = 0.03
_HIDDEN_RATE = 0.05
_OUTPUT_RATE = 0.02
_MOMENTUM = 0.2
_WARM_UP = 0.15

# The rows of `Workspace.optimiser`.
_GRADIENT, _PENALTY, _RATE, _MEAN, _SQUARE = range(5)


@helper
def train(
    genome: Genes, loss: float, sample: Sample, settings: Settings, workspace: Workspace
) -> None:
    """Take the steps of one generation, with a rate that rises briefly and then falls to 0."""
    n_blocks, optimiser = len(sample.inputs), workspace.optimiser
    _prepare(genome, min(loss, 1.0), sample, settings, optimiser)
    n_steps = math.ceil(settings.training_steps * math.sqrt(n_blocks))
    first = below(workspace.stream, n_blocks)
    for step in range(n_steps):
        find_gradient(genome, sample, (first + step) % n_blocks, workspace)
        progress = (step + 0.5) / n_steps
        _adam_step(genome, optimiser, step, min(progress / _WARM_UP, 1 - progress))


@helper
def _prepare(
    genome: Genes, loss: float, sample: Sample, settings: Settings, optimiser: Floats
) -> None:
    strength = settings.regularization * loss / sample.n_observations
    output = genome[len(genome) - 1].target
    for position in range(len(genome)):
        gene = genome[position]
        if gene.source == BIAS:
            penalty = 0.0
        elif gene.target != output:
            penalty = strength * _HIDDEN_PENALTY
        elif gene.source >= settings.n_inputs:
            penalty = strength * OUTPUT_PENALTY
        else:
            penalty = settings.linear_penalty * loss / sample.n_observations
        optimiser[_PENALTY, position] = penalty
        # The output's weights must settle to within the error that is left.
        rate = _OUTPUT_RATE * math.sqrt(loss) if gene.target == output else _HIDDEN_RATE
        optimiser[_RATE, position] = rate if gene.enabled else 0.0
        optimiser[_MEAN, position] = optimiser[_SQUARE, position] = 0.0


@helper
def find_gradient(genome: Genes, sample: Sample, block: int, workspace: Workspace) -> None:
    """Estimate the gradient of half the loss from one block, by backpropagation."""
    inputs, values, deltas = sample.inputs[block], workspace.values[0], workspace.deltas
    output = forward(genome, inputs, values, workspace.sums)
    for node in range(output):
        store(deltas, node, zeros())
    error = load(values, output) - load(sample.target, block)
    store(deltas, output, error * load(sample.weight, block) * len(sample.inputs))
    position = len(genome) - 1
    for node in range(output, -1, -1):
        kind = genome[position].activation
        delta = slope(kind, load(workspace.sums, node), load(values, node))
        delta = delta * load(deltas, node) * GAINS[kind]
        while position >= 0 and genome[position].target == len(inputs) + node:
            gene = genome[position]
            gradient = total(delta * value_at(gene.source, inputs, values))
            workspace.optimiser[_GRADIENT, position] = gradient
            if gene.source >= len(inputs) and gene.enabled:
                hidden = gene.source - len(inputs)
                store(deltas, hidden, load(deltas, hidden) + gene.weight * delta)
            position -= 1


@helper
def _adam_step(genome: Genes, optimiser: Floats, step: int, pace: float) -> None:
    # Three loops, so that the middle one, which holds the costly arithmetic, vectorises.
    gradients, penalties, rates = optimiser[_GRADIENT], optimiser[_PENALTY], optimiser[_RATE]
    means, squares = optimiser[_MEAN], optimiser[_SQUARE]
    for position in range(len(genome)):
        gradients[position] += penalties[position] * genome[position].weight
    share = f32(1 / (step + 1))
    for position in range(len(genome)):
        gradient = gradients[position]
        mean = means[position] + f32(_MOMENTUM) * (gradient - means[position])
        square = squares[position] + share * (gradient * gradient - squares[position])
        means[position], squares[position] = mean, square
        gradients[position] = rates[position] * mean / math.sqrt(square + f32(1e-24))
    for position in range(len(genome)):
        genome[position].weight -= f32(pace) * gradients[position]
