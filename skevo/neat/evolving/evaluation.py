"""Run genomes over blocks of rows, and turn their errors into fitness.

A node's slot is its row in `inputs`, or, counting on from there, its row in `values`.
"""

from typing import NamedTuple

import numpy as np

from skevo.kernels.arrays import Floats, aligned_zeros
from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, new_stream
from skevo.kernels.simd import BLOCK, Lanes, load, store, total, zeros
from skevo.losses import Loss
from skevo.neat.data.samples import RowBlocks, reweighted
from skevo.neat.settings import FitSettings
from skevo.networks.activations import GAINS, activate
from skevo.networks.genome import GENE, Genes, capacity
from skevo.networks.population import Genomes, genome_of

# A new node reads at most this many sources, the bias aside. It was chosen on the paper's tables.
MAX_FAN_IN = 5
# All genomes are scored on this many blocks, which fit in the cache, before the next ones.
_CACHED_BLOCKS = 64


class Adam(NamedTuple):
    """The optimiser keeps these numbers for each gene."""

    gradient: Floats
    penalty: Floats
    rate: Floats
    mean: Floats
    square: Floats


class Buffers(NamedTuple):
    """Each thread works in arrays of its own."""

    stream: Stream
    values: Floats  # The shape is (block, node, row), and only growth needs more than one block.
    sums: Floats  # This is what went into each activation, by (node, row).
    deltas: Floats  # This is the loss's derivative by each value, by (node, row).
    residuals: Floats  # The shape is (block, row).
    candidates: Genes  # These are the links into two would-be nodes.
    adam: Adam


def new_buffers(settings: FitSettings, n_blocks: int) -> Buffers:
    n_inputs, n_nodes = settings.evolution.n_inputs, settings.evolution.max_nodes + 1
    return Buffers(
        new_stream(),
        aligned_zeros(n_blocks if settings.n_candidates else 1, n_nodes, BLOCK),
        aligned_zeros(n_nodes, BLOCK),
        aligned_zeros(n_nodes, BLOCK),
        aligned_zeros(n_blocks, BLOCK),
        np.zeros((2, MAX_FAN_IN + 1), GENE),
        Adam(*aligned_zeros(len(Adam._fields), capacity(n_inputs, n_nodes - 1))),
    )


def reweighted_for(genome: Genes, sample: RowBlocks, loss: Loss, buffers: Buffers) -> RowBlocks:
    """Give weights and a target on which least squares, from this genome, lowers `loss`."""
    if loss.is_least_squares:
        return sample
    score(genome, sample, buffers)
    return reweighted(sample, buffers.residuals, loss)


@kernel
def score_all(genomes: Genomes, sample: RowBlocks, buffers: Buffers) -> None:
    """Set the fitness of every individual."""
    for individual in genomes.individuals:
        individual.fitness = 0.0  # It holds the sum of the errors until the end.
    for first in range(0, len(sample.inputs), _CACHED_BLOCKS):
        span = slice(first, first + _CACHED_BLOCKS)
        inputs, target, weight = sample.inputs[span], sample.target[span], sample.weight[span]
        part = RowBlocks(inputs, target, weight, sample.y, 0, 0.0)
        for index, individual in enumerate(genomes.individuals):
            individual.fitness += score(genome_of(genomes, index), part, buffers)
    for individual in genomes.individuals:
        individual.fitness = as_fitness(individual.fitness)


@kernel
def score(genome: Genes, sample: RowBlocks, buffers: Buffers) -> float:
    """Return a genome's mean squared error, and leave its residuals in the buffers."""
    for block in range(len(sample.inputs)):
        values = buffers.values[min(block, len(buffers.values) - 1)]
        output = forward(genome, sample.inputs[block], values, buffers.sums)
        store(buffers.residuals, block, load(sample.target, block) - load(values, output))
    return mean_square(buffers.residuals, sample.weight)


@inlined
def as_fitness(error: float) -> float:
    return 1.0 / (1.0 + error)


@inlined
def value_at(slot: int, inputs: Floats, values: Floats) -> Lanes:
    return load(inputs, slot) if slot < len(inputs) else load(values, slot - len(inputs))


@helper
def forward(genome: Genes, inputs: Floats, values: Floats, sums: Floats) -> int:
    """Compute every node on one block, and return the output's row in `values`."""
    node, z = 0, zeros()
    for position in range(len(genome)):
        gene = genome[position]
        weight = gene.weight if gene.enabled else np.float32(0)
        z = z + weight * value_at(gene.source, inputs, values)
        if position + 1 == len(genome) or genome[position + 1].target != gene.target:
            z = z * GAINS[gene.activation]
            store(sums, node, z)
            store(values, node, activate(gene.activation, z))
            node, z = node + 1, zeros()
    return node - 1


@helper
def mean_square(residuals: Floats, weight: Floats) -> float:
    """Return the weighted mean of the squares, which is infinite rather than NaN."""
    squares = zeros()
    for block in range(len(weight)):
        residual = load(residuals, block)
        squares = squares + load(weight, block) * residual * residual
    error = np.float64(total(squares))
    return error if error < np.inf else np.inf
