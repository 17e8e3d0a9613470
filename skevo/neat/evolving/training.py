"""Train a genome's weights by Adam, one block of rows a step.

The penalty on weights is in proportion to the genome's error over the number of rows, as a Gaussian
prior's is. Few or noisy rows thus get a smooth network, and many clean ones an exact one.
"""

import math

import numpy as np

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import below, restart
from skevo.kernels.simd import load, store, total, zeros
from skevo.neat.data.samples import RowBlocks
from skevo.neat.evolving.evaluation import Adam, Buffers, as_fitness, forward, score, value_at
from skevo.neat.settings import FitSettings
from skevo.networks.activations import GAINS, slope
from skevo.networks.genome import BIAS, Genes, count_hidden
from skevo.networks.population import Population, genome_of

f32 = np.float32

# These numbers were chosen on the development tables.
OUTPUT_PENALTY = 150.0  # This is the prior's precision for links from hidden nodes to the output.
_HIDDEN_PENALTY = 0.03  # This is its precision for links into hidden nodes.
_HIDDEN_RATE = 0.05  # This is the learning rate of links into hidden nodes.
_OUTPUT_RATE = 0.02  # This, times the root of the error, is that of links into the output.
_NEW_GRADIENT_SHARE = 0.2  # This is 1 minus Adam's first decay rate.
_WARM_UP = 0.15  # The rate rises during this share of the steps.
# This keeps a gradient of 0 from being divided by 0, and is too small to matter otherwise.
_TINY = 1e-24
# Fine-tuning takes these shares of the steps and of the rate. They were chosen on nine tables, at
# 300 generations. It suits only genomes of about the default `max_nodes` or more: small ones are
# cheap to train, and need bold steps to make the most of their nodes.
_FINE_STEPS, _FINE_RATE = 0.7, 0.5
_FEWEST_FINE_NODES = 140
_SPARE_NODES = 2  # A genome with room for so few nodes counts as full, as pruning frees a few.


def train_generation(
    population: Population, sample: RowBlocks, buffers: Buffers, settings: FitSettings, key: int
) -> int:
    """Train a generation's champions, and return how many.

    Full genomes are the costliest to train, and have few new nodes to learn. Once they stop
    improving, bold steps mostly shake their weights, so only the best one is fine-tuned.
    """
    genome, status, evolution = population.champion, population.status, settings.evolution
    full = max(evolution.max_nodes - _SPARE_NODES, _FEWEST_FINE_NODES)
    if not status["stale"][0] or count_hidden(genome, len(genome), evolution.n_inputs) < full:
        train_champions(population, sample, buffers, settings, key)
        return len(population.living_species)
    fitness, at = population.current.individuals["fitness"], status["champion"][0]
    brief = settings._replace(training_steps=math.ceil(_FINE_STEPS * settings.training_steps))
    train(genome, fitness[at], key % len(sample.inputs), sample, buffers, brief, _FINE_RATE)
    fitness[at] = as_fitness(score(genome, sample, buffers))
    return 1


@kernel
def train_champions(
    population: Population, sample: RowBlocks, buffers: Buffers, settings: FitSettings, key: int
) -> None:
    """Train the champion of each species, and score it again. Its children inherit the weights."""
    restart(buffers.stream, key, 0)
    for species in population.species[: population.status[0].n_species]:
        genome = genome_of(population.current, species.champion)
        champion = population.current.individuals[species.champion]
        first = below(buffers.stream, len(sample.inputs))
        train(genome, champion.fitness, first, sample, buffers, settings, 1.0)
        champion.fitness = as_fitness(score(genome, sample, buffers))


@kernel
def train(
    genome: Genes,
    fitness: float,
    first_block: int,
    sample: RowBlocks,
    buffers: Buffers,
    settings: FitSettings,
    rate_share: float,
) -> None:
    """Train a genome of known fitness, at a rate that rises briefly and then falls to 0."""
    # An error beyond 1, that of predicting the mean, says nothing more about the noise.
    _prepare(genome, 1 / max(fitness, as_fitness(1.0)) - 1, sample, settings, buffers.adam)
    n_blocks = len(sample.inputs)
    n_steps = math.ceil(settings.training_steps * math.sqrt(n_blocks))
    for step in range(n_steps):
        find_gradient(genome, sample, (first_block + step) % n_blocks, buffers)
        progress = (step + 0.5) / n_steps
        pace = rate_share * min(progress / _WARM_UP, 1 - progress)
        _adam_step(genome, buffers.adam, step, pace)


@helper
def _prepare(
    genome: Genes, error: float, sample: RowBlocks, settings: FitSettings, adam: Adam
) -> None:
    """Give each gene its penalty and its learning rate."""
    strength = settings.regularization * error / sample.n_observations
    output = genome[len(genome) - 1].target
    for position, gene in enumerate(genome):
        if gene.source == BIAS:
            precision = 0.0
        elif gene.target != output:
            precision = _HIDDEN_PENALTY
        else:
            is_linear = gene.source < settings.evolution.n_inputs
            precision = settings.linear_penalty if is_linear else OUTPUT_PENALTY
        adam.penalty[position] = strength * precision
        # The output's weights must settle to within the error that is left.
        rate = _OUTPUT_RATE * math.sqrt(error) if gene.target == output else _HIDDEN_RATE
        adam.rate[position] = rate if gene.enabled else 0.0
        adam.mean[position] = adam.square[position] = 0.0


@helper
def find_gradient(genome: Genes, sample: RowBlocks, block: int, buffers: Buffers) -> None:
    """Estimate the gradient of half the mean squared error from one block, by backpropagation."""
    inputs, values, deltas = sample.inputs[block], buffers.values[0], buffers.deltas
    output = forward(genome, inputs, values, buffers.sums)
    for node in range(output):
        store(deltas, node, zeros())
    error = load(values, output) - load(sample.target, block)
    store(deltas, output, error * load(sample.weight, block) * len(sample.inputs))
    position = len(genome) - 1
    for node in range(output, -1, -1):
        activation = genome[position].activation
        delta = slope(activation, load(buffers.sums, node), load(values, node))
        delta = delta * load(deltas, node) * GAINS[activation]
        while position >= 0 and genome[position].target == len(inputs) + node:
            gene = genome[position]
            buffers.adam.gradient[position] = total(delta * value_at(gene.source, inputs, values))
            if gene.source >= len(inputs) and gene.enabled:
                hidden = gene.source - len(inputs)
                store(deltas, hidden, load(deltas, hidden) + gene.weight * delta)
            position -= 1


@helper
def _adam_step(genome: Genes, adam: Adam, step: int, pace: float) -> None:
    """Move the weights. Of the three loops, the middle one holds the costly part and vectorises."""
    for position in range(len(genome)):
        adam.gradient[position] += adam.penalty[position] * genome[position].weight
    share = f32(1 / (step + 1))
    for position in range(len(genome)):
        gradient, mean, square = adam.gradient[position], adam.mean[position], adam.square[position]
        mean += f32(_NEW_GRADIENT_SHARE) * (gradient - mean)
        square += share * (gradient * gradient - square)
        adam.mean[position], adam.square[position] = mean, square
        move = adam.rate[position] * mean / math.sqrt(square + f32(_TINY))
        # A gradient that overflowed moves nothing, so the weights stay finite.
        adam.gradient[position] = move if abs(move) < f32(np.inf) else f32(0)
    for position in range(len(genome)):
        genome[position].weight -= f32(pace) * adam.gradient[position]
