"""Turn the champions of the runs into the one network that is their average."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skevo.neat.activations import ACTIVATIONS, IDENTITY
from skevo.neat.genome import BIAS, Genes
from skevo.neat.network import Network
from skevo.neat.scaling import Scaling
from skevo.neat.wiring import Wiring


def assemble(genomes: Sequence[Genes], scaling: Scaling) -> Network:
    """The network in the user's units, without the nodes and links that have no effect."""
    n_inputs = len(scaling.centre)  # the bias stands where the scaling has the target
    sources, targets, weights, kinds = _join(genomes, n_inputs)
    output = len(kinds) - 1
    weights[targets == output] *= scaling.scale[-1]
    is_bias = sources == BIAS
    bias = np.bincount(targets[is_bias], weights[is_bias], len(kinds)).astype(float)
    bias[output] += scaling.centre[-1]
    # Runs share their links from features to the output.
    pairs, which = np.unique((targets * len(kinds) + sources)[~is_bias], return_inverse=True)
    weights = np.bincount(which, weights[~is_bias], len(pairs)).astype(float)
    targets, sources = np.divmod(pairs, len(kinds))
    used = _find_used(sources[weights != 0], targets[weights != 0], len(kinds))
    kept, position = used[targets] & (weights != 0), np.cumsum(used) - 1
    features, computed = (
        np.flatnonzero(used[1:n_inputs]),
        n_inputs + np.flatnonzero(used[n_inputs:]),
    )
    links = position[sources[kept]], position[targets[kept]], weights[kept]
    return Network(
        features.tolist(), scaling[features], Wiring(kinds[computed], bias[computed], *links)
    )


def _join(genomes: Sequence[Genes], n_inputs: int) -> tuple[NDArray, ...]:
    """All links as sources, targets and weights, and all nodes' activations, the output's last."""
    gains = np.array([activation.gain for activation in ACTIVATIONS])
    sources: list[NDArray] = [np.zeros(0, np.int64)]
    targets, weights, kinds = sources.copy(), [np.zeros(0)], [np.zeros(n_inputs, np.int64)]
    for genome in genomes:
        shift = sum(map(len, kinds)) - n_inputs
        source, target = genome["source"].astype(np.int64), genome["target"].astype(np.int64)
        kind = genome["activation"][np.unique(target, return_index=True)[1]].astype(np.int64)
        weight = genome["weight"] * genome["enabled"] * gains[kind[target - n_inputs]]
        if kind[-1] != IDENTITY:  # its output becomes a hidden node
            source, target = np.append(source, target[-1]), np.append(target, target[-1] + 1)
            weight, kind = np.append(weight, 1.0), np.append(kind, IDENTITY)
        is_last = target == target[-1]
        sources.append(np.where(source < n_inputs, source, source + shift))
        targets.append(np.where(is_last, -1, target + shift))
        weights.append(np.where(is_last, weight / len(genomes), weight))
        kinds.append(kind[:-1])
    activations = np.concatenate([*kinds, [IDENTITY]])
    all_targets = np.concatenate(targets) % len(activations)
    return np.concatenate(sources), all_targets, np.concatenate(weights), activations


def _find_used(sources: NDArray, targets: NDArray, n_nodes: int) -> NDArray[np.bool_]:
    """The output, and every node from which links lead to it."""
    used = np.arange(n_nodes) == n_nodes - 1
    while not used[needed := sources[used[targets]]].all():
        used[needed] = True
    return used
