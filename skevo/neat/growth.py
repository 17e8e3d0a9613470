"""Guided growth: of several random new nodes, add the one that best explains the residuals."""

import math
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper, inlined
from skevo.kernels.random import Stream, below, uniform
from skevo.kernels.simd import BLOCK, Lanes, load, store, total, zeros
from skevo.neat.activations import GAINS, activate
from skevo.neat.evaluation import mean_square, value_at
from skevo.neat.genome import (
    BIAS,
    MAX_FAN_IN,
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
from skevo.neat.mutation import draw_activation
from skevo.neat.samples import Sample
from skevo.neat.settings import Settings
from skevo.neat.training import OUTPUT_PENALTY
from skevo.neat.workspace import Workspace

_NODES_PER_GROWTH = 3
# Nodes that read hidden ones get ids from here up, and read only lower ids. Two layers keep the
# exported expression, which repeats a node wherever it is read, in proportion to the network.
_SECOND_LAYER = 2**30
_HIDDEN_SOURCE_PROBABILITY = 0.4
# With this many features, half the draws are from those that the genome already reads. The share
# rises with their number, which finds the few that matter in a wide table.
_BLIND_DRAWS = 30
_DRAW_ATTEMPTS = 4
_WEIGHT_NORM = 1.5
# The share of its least-squares output weight that a new node starts with.
_SHRINKAGE = 0.7


class Fit(NamedTuple):
    """How a candidate fits the residuals."""

    gain: float  # the fall in the loss
    weight: float
    mean: float  # of its values


@helper
def grow(genes: Genes, size: int, sample: Sample, settings: Settings, workspace: Workspace) -> int:
    """Add a few nodes. The workspace holds the genome's values and residuals; the latter follow."""
    genome, trial, best = genes[:size], workspace.candidates[0], workspace.candidates[1]
    n_hidden = count_hidden(genes, size, settings.n_inputs)
    room = min(settings.max_nodes - n_hidden, (len(genes) - size) // (MAX_FAN_IN + 2))
    loss = mean_square(workspace.residuals, sample.weight)
    penalty = settings.regularization * OUTPUT_PENALTY * loss / sample.n_observations
    output_bias = genes[first_into(genes, size, OUTPUT)]
    for _ in range(min(_NODES_PER_GROWTH, room)):
        best_fit, n_links = Fit(0.0, 0.0, 0.0), 0
        for _ in range(settings.n_candidates):
            links = trial[: _draw_candidate(trial, genome, sample, settings, workspace)]
            fit = _fit_residuals(links, sample, workspace, penalty)
            if fit.gain > best_fit.gain:
                best_fit, n_links, trial, best = fit, len(links), best, trial
        node = _draw_id(best[:n_links], settings.n_inputs, uniform(workspace.stream))
        if n_links and not has_node(genes, size, node):
            weight = _SHRINKAGE * best_fit.weight
            size = _append_node(genes, size, best[:n_links], node)
            size = append(genes, size, node, OUTPUT, weight, output_bias.activation)
            output_bias.weight -= weight * best_fit.mean
            _subtract(best[:n_links], weight, best_fit.mean, sample, workspace)
    arrange(genes, size, settings.n_inputs)
    return size


@helper
def _draw_candidate(
    links: Genes, genome: Genes, sample: Sample, settings: Settings, workspace: Workspace
) -> int:
    """Draw and count the links into a node, whose sum is 0 on a random row. It has no id yet."""
    stream = workspace.stream
    kind = draw_activation(settings.activations, stream)
    n_first = first_into(genome, len(genome), _SECOND_LAYER)
    count, norm = 1, 0.0
    for _ in range(1 + below(stream, MAX_FAN_IN) if settings.n_inputs > 1 else 0):
        source, slot = _draw_source(genome, n_first, settings.n_inputs, stream)
        is_new = True
        for earlier in range(1, count):
            is_new &= links[earlier].source != slot
        if is_new:
            weight = uniform(stream) - uniform(stream)
            links[count].source = slot
            count = append(links, count, source, 0, weight, kind)
            norm += weight * weight
    row = below(stream, sample.n_rows)
    inputs, values = sample.inputs[row // BLOCK], workspace.values[row // BLOCK]
    bias = 0.0
    for position in range(1, count):
        link, lane = links[position], row % BLOCK
        link.weight *= _WEIGHT_NORM / math.sqrt(norm)
        hidden = np.int64(link.source) - len(inputs)
        bias -= link.weight * (inputs[link.source, lane] if hidden < 0 else values[hidden, lane])
    append(links, 0, BIAS, 0, bias, kind)
    return count


@helper
def _draw_source(genome: Genes, n_first: int, n_inputs: int, stream: Stream) -> tuple[int, Any]:
    """The id and the slot of a feature, or of a node that the first `n_first` genes lead into."""
    if n_first and uniform(stream) < _HIDDEN_SOURCE_PROBABILITY:
        gene = genome[below(stream, n_first)]
        return target_id(gene.innovation), np.int64(gene.target)
    feature = 1 + below(stream, n_inputs - 1)
    if uniform(stream) > _BLIND_DRAWS / (_BLIND_DRAWS + n_inputs):
        for _ in range(_DRAW_ATTEMPTS):
            source = source_id(genome[below(stream, len(genome))].innovation)
            feature = source if BIAS < source < n_inputs else feature
    return feature, feature


@inlined
def _candidate_values(links: Genes, inputs: Floats, values: Floats) -> Lanes:
    z = zeros() + links[0].weight
    for position in range(1, len(links)):
        z = z + links[position].weight * value_at(links[position].source, inputs, values)
    return activate(links[0].activation, z * GAINS[links[0].activation])


@helper
def _fit_residuals(links: Genes, sample: Sample, workspace: Workspace, penalty: float) -> Fit:
    """Ridge regression of the residuals on one candidate."""
    mean = square = product = offset = 0.0
    for block in range(len(sample.inputs)):
        value = _candidate_values(links, sample.inputs[block], workspace.values[block])
        weight, residual = load(sample.weight, block), load(workspace.residuals, block)
        weighted = weight * value
        mean += total(weighted)
        square += total(weighted * value)
        product += total(weighted * residual)
        offset += total(weight * residual)
    covariance = product - mean * offset
    slope = covariance / (max(square - mean * mean, 0.0) + penalty + 1e-4)
    return Fit(slope * covariance, slope, mean)


@helper
def _subtract(
    links: Genes, weight: float, mean: float, sample: Sample, workspace: Workspace
) -> None:
    for block in range(len(sample.inputs)):
        value = _candidate_values(links, sample.inputs[block], workspace.values[block])
        store(
            workspace.residuals, block, load(workspace.residuals, block) - weight * (value - mean)
        )


@helper
def _draw_id(links: Genes, n_inputs: int, chance: float) -> int:
    for position in range(len(links)):
        if links[position].source >= n_inputs:
            return _SECOND_LAYER + int(chance * (OUTPUT - _SECOND_LAYER))
    return n_inputs + int(chance * (_SECOND_LAYER - n_inputs))


@helper
def _append_node(genes: Genes, size: int, links: Genes, node: int) -> int:
    for position in range(len(links)):
        link = links[position]
        size = append(genes, size, source_id(link.innovation), node, link.weight, link.activation)
    return size
