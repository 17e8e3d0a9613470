"""Turn genomes, such as the ensemble's champions, into the one network that is their average."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skevo.neat.network import Network
from skevo.networks.activations import GAINS, IDENTITY
from skevo.networks.genome import BIAS, Genes
from skevo.networks.wiring import Wiring
from skevo.tables.scaling import Scaling


@np.errstate(over="ignore", invalid="ignore")
def average(
    genomes: Sequence[Genes], shares: Sequence[float], scaling: Scaling, offset: float = 0.0
) -> Network:
    """Weigh the genomes by their shares, in the user's units, and drop all that has no effect."""
    n_inputs = len(scaling.centre)  # The bias stands where the scaling has the target.
    sources, targets, weights, activations = _join(genomes, shares, n_inputs)
    n_nodes = len(activations)
    weights[targets == n_nodes - 1] *= scaling.scale[-1]
    is_bias = sources == BIAS
    bias = np.bincount(targets[is_bias], weights[is_bias], n_nodes).astype(float)
    bias[-1] += scaling.centre[-1] + offset * scaling.scale[-1]
    # The members share their links from features to the output.
    pairs, which = np.unique((targets * n_nodes + sources)[~is_bias], return_inverse=True)
    weights = np.bincount(which, weights[~is_bias], len(pairs)).astype(float)
    # A target near the largest float can make a weight overflow, and the model must still store.
    bias, weights = np.nan_to_num(bias), np.nan_to_num(weights)
    targets, sources = np.divmod(pairs, n_nodes)
    used = _find_used(sources[weights != 0], targets[weights != 0], n_nodes)
    kept, position = used[targets] & (weights != 0), np.cumsum(used) - 1
    features, nodes = np.flatnonzero(used[1:n_inputs]), n_inputs + np.flatnonzero(used[n_inputs:])
    links = position[sources[kept]], position[targets[kept]], weights[kept]
    wiring = Wiring(activations[nodes], bias[nodes], *links)
    return Network(features.tolist(), scaling[features], wiring)


def _join(genomes: Sequence[Genes], shares: Sequence[float], n_inputs: int) -> tuple[NDArray, ...]:
    """List the sources, targets and weights of all links, and the activations of all nodes."""
    sources: list[NDArray] = [np.zeros(0, np.int64)]
    targets, weights, kinds = sources.copy(), [np.zeros(0)], [np.zeros(n_inputs, np.int64)]
    for genome, share in zip(genomes, shares, strict=True):
        shift = sum(map(len, kinds)) - n_inputs
        source, target = genome["source"].astype(np.int64), genome["target"].astype(np.int64)
        kind = genome["activation"][np.unique(target, return_index=True)[1]].astype(np.int64)
        weight = genome["weight"] * genome["enabled"] * GAINS.astype(float)[kind[target - n_inputs]]
        if kind[-1] != IDENTITY:  # Its output becomes a hidden node.
            source, target = np.append(source, target[-1]), np.append(target, target[-1] + 1)
            weight, kind = np.append(weight, 1.0), np.append(kind, IDENTITY)
        is_last = target == target[-1]
        sources.append(np.where(source < n_inputs, source, source + shift))
        targets.append(np.where(is_last, -1, target + shift))
        weights.append(np.where(is_last, weight * share, weight))
        kinds.append(kind[:-1])
    activations = np.concatenate([*kinds, [IDENTITY]])
    all_targets = np.concatenate(targets) % len(activations)
    return np.concatenate(sources), all_targets, np.concatenate(weights), activations


def _find_used(sources: NDArray, targets: NDArray, n_nodes: int) -> NDArray[np.bool_]:
    """Mark the output, and every node from which links lead to it."""
    used = np.arange(n_nodes) == n_nodes - 1
    while not used[needed := sources[used[targets]]].all():
        used[needed] = True
    return used
