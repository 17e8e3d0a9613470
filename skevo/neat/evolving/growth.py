"""Guided growth: of several random new nodes, add the one that best explains the residuals."""

import math
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, below, restart, uniform
from skevo.kernels.simd import BLOCK, Lanes, load, store, total, zeros
from skevo.neat.data.samples import RowBlocks
from skevo.neat.evolving.evaluation import (
    MAX_FAN_IN,
    Buffers,
    as_fitness,
    mean_square,
    score,
    value_at,
)
from skevo.neat.evolving.training import OUTPUT_PENALTY
from skevo.neat.settings import FitSettings
from skevo.networks.activations import GAINS, activate
from skevo.networks.genome import (
    BIAS,
    OUTPUT,
    Genes,
    append,
    arrange,
    count_hidden,
    first_into,
    has_node,
    source_id,
    target_id,
)
from skevo.networks.mutation import draw_activation
from skevo.networks.population import Genomes, genome_of
from skevo.networks.settings import NEATSettings

# Nodes that read hidden ones get ids from here up, and read only lower ids. Two layers keep the
# exported expression, which repeats a node wherever it is read, in proportion to the network.
_SECOND_LAYER = 2**30

# These numbers were chosen on the development tables.
_NODES_PER_GROWTH = 3
_HIDDEN_SOURCE_PROBABILITY = 0.4  # A candidate's source is a hidden node with this chance.
_WEIGHT_NORM = 1.5  # The weights into a candidate are scaled to this length.
_SHRINKAGE = 0.7  # A new node starts with this share of its least-squares output weight.

# The rest are rules of thumb. With this many features, half the draws are from those that the
# genome already reads. The share rises with their number, to find the few that matter among many.
_BLIND_DRAWS = 30
_DRAW_ATTEMPTS = 4  # Such a draw looks at this many random links.
_LEAST_VARIANCE = 1e-4  # This keeps a nearly constant candidate from getting a huge weight.


class _Effect(NamedTuple):
    """A candidate lowers the error by `gain`, if it adds `weight * (value - mean)`."""

    gain: float
    weight: float
    mean: float


@kernel
def grow_all(
    genomes: Genomes, sample: RowBlocks, buffers: Buffers, settings: FitSettings, key: int
) -> None:
    """Let some mutants grow, and set every fitness. The nth individual draws from `key + n`."""
    chance = settings.evolution.add_node_probability
    for index, individual in enumerate(genomes.individuals):
        score(genome_of(genomes, index), sample, buffers)
        restart(buffers.stream, key + index, 0)
        if individual.is_mutant and uniform(buffers.stream) < chance:
            genes = genomes.genes[index]
            individual.n_genes = _grow(genes, individual.n_genes, sample, settings, buffers)
        individual.fitness = as_fitness(mean_square(buffers.residuals, sample.weight))


@helper
def _grow(
    genes: Genes, size: int, sample: RowBlocks, settings: FitSettings, buffers: Buffers
) -> int:
    """Add a few nodes. The buffers hold the genome's values and residuals; the latter follow."""
    genome, trial, best = genes[:size], buffers.candidates[0], buffers.candidates[1]
    n_hidden = count_hidden(genes, size, settings.evolution.n_inputs)
    room = min(settings.evolution.max_nodes - n_hidden, (len(genes) - size) // (MAX_FAN_IN + 2))
    error = mean_square(buffers.residuals, sample.weight)
    penalty = settings.regularization * OUTPUT_PENALTY * error / sample.n_observations
    output_bias = genes[first_into(genes, size, OUTPUT)]
    for _ in range(min(_NODES_PER_GROWTH, room) if error < np.inf else 0):
        chosen, n_links = _Effect(0.0, 0.0, 0.0), 0
        for _ in range(settings.n_candidates):
            links = trial[: _draw_links(trial, genome, settings.evolution, buffers.stream)]
            _centre_on_a_row(links, sample, buffers)
            effect = _fit_residuals(links, sample, buffers, penalty)
            if effect.gain > chosen.gain:
                chosen, n_links, trial, best = effect, len(links), best, trial
        node = _draw_id(best[:n_links], settings.evolution.n_inputs, uniform(buffers.stream))
        if n_links and not has_node(genes, size, node):
            for link in best[:n_links]:
                source = source_id(link.innovation)
                size = append(genes, size, source, node, link.weight, link.activation)
            size = append(genes, size, node, OUTPUT, chosen.weight, output_bias.activation)
            output_bias.weight -= chosen.weight * chosen.mean
            _subtract(best[:n_links], chosen, sample, buffers)
    arrange(genes, size, settings.evolution.n_inputs)
    return size


@helper
def _draw_links(links: Genes, genome: Genes, settings: NEATSettings, stream: Stream) -> int:
    """Draw and count the links into a candidate, which has no id yet. The first is its bias."""
    activation = draw_activation(settings.activations, stream)
    n_first = first_into(genome, len(genome), _SECOND_LAYER)
    count, norm = append(links, 0, BIAS, 0, 0.0, activation), 0.0
    for _ in range(1 + below(stream, MAX_FAN_IN) if settings.n_inputs > 1 else 0):
        source, slot = _draw_source(genome, n_first, settings.n_inputs, stream)
        is_new = True
        for earlier in links[1:count]:
            is_new &= earlier.source != slot
        if is_new:
            weight = uniform(stream) - uniform(stream)
            links[count].source = slot
            count = append(links, count, source, 0, weight, activation)
            norm += weight * weight
    for link in links[1:count]:
        link.weight *= _WEIGHT_NORM / math.sqrt(norm)
    return count


@helper
def _draw_source(genome: Genes, n_first: int, n_inputs: int, stream: Stream) -> tuple[int, Any]:
    """Draw the id and slot of a feature, or of a node that the first `n_first` genes lead into."""
    if n_first and uniform(stream) < _HIDDEN_SOURCE_PROBABILITY:
        gene = genome[below(stream, n_first)]
        return target_id(gene.innovation), np.int64(gene.target)
    feature = 1 + below(stream, n_inputs - 1)
    if uniform(stream) > _BLIND_DRAWS / (_BLIND_DRAWS + n_inputs):
        for _ in range(_DRAW_ATTEMPTS):
            source = source_id(genome[below(stream, len(genome))].innovation)
            feature = source if BIAS < source < n_inputs else feature
    return feature, feature


@helper
def _centre_on_a_row(links: Genes, sample: RowBlocks, buffers: Buffers) -> None:
    """Set a candidate's bias so that its sum is 0 on a random row, where it then bends."""
    block, lane = divmod(below(buffers.stream, sample.n_rows), BLOCK)
    inputs, values = sample.inputs[block], buffers.values[block]
    for link in links[1:]:
        hidden = np.int64(link.source) - len(inputs)
        value = inputs[link.source, lane] if hidden < 0 else values[hidden, lane]
        links[0].weight -= link.weight * value


@inlined
def _candidate_values(links: Genes, inputs: Floats, values: Floats) -> Lanes:
    z = zeros() + links[0].weight
    for position in range(1, len(links)):
        z = z + links[position].weight * value_at(links[position].source, inputs, values)
    return activate(links[0].activation, z * GAINS[links[0].activation])


@helper
def _fit_residuals(links: Genes, sample: RowBlocks, buffers: Buffers, penalty: float) -> _Effect:
    """Regress the residuals on one candidate, with a ridge penalty."""
    mean = square = product = offset = 0.0
    for block in range(len(sample.inputs)):
        value = _candidate_values(links, sample.inputs[block], buffers.values[block])
        weight, residual = load(sample.weight, block), load(buffers.residuals, block)
        weighted = weight * value
        mean += total(weighted)
        square += total(weighted * value)
        product += total(weighted * residual)
        offset += total(weight * residual)
    covariance = product - mean * offset
    slope = covariance / (max(square - mean * mean, 0.0) + penalty + _LEAST_VARIANCE)
    return _Effect(slope * covariance, _SHRINKAGE * slope, mean)


@helper
def _subtract(links: Genes, effect: _Effect, sample: RowBlocks, buffers: Buffers) -> None:
    for block in range(len(sample.inputs)):
        value = _candidate_values(links, sample.inputs[block], buffers.values[block])
        residual = load(buffers.residuals, block) - effect.weight * (value - effect.mean)
        store(buffers.residuals, block, residual)


@helper
def _draw_id(links: Genes, n_inputs: int, chance: float) -> int:
    for link in links:
        if link.source >= n_inputs:
            return _SECOND_LAYER + int(chance * (OUTPUT - _SECOND_LAYER))
    return n_inputs + int(chance * (_SECOND_LAYER - n_inputs))
