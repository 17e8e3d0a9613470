"""Turn genomes, such as the ensemble's champions, into the one network that is their average."""

from collections.abc import Sequence

import numpy as np

from skevo.neat.network import Network
from skevo.networks.activations import IDENTITY
from skevo.networks.genome import Genes
from skevo.networks.wiring import Wiring
from skevo.tables.scaling import Scaling


@np.errstate(over="ignore", invalid="ignore")
def average(
    genomes: Sequence[Genes], shares: Sequence[float], scaling: Scaling, offset: float = 0.0
) -> Network:
    """Weigh the genomes by their shares, in the user's units, and drop all that has no effect."""
    n_inputs, scale = len(scaling.centre) - 1, scaling.scale[-1]
    activations, biases, links, constant = list[int](), list[float](), [np.zeros((3, 0))], 0.0
    for genome, share in zip(genomes, shares, strict=True):
        activation, bias, source, target, weight = _with_linear_output(genome, n_inputs)
        is_last, shift = target == n_inputs + len(bias) - 1, len(biases)
        ends = source + shift * (source >= n_inputs), np.where(is_last, -1, target + shift)
        links.append(np.array([*ends, np.where(is_last, weight * share * scale, weight)]))
        activations += activation[:-1].tolist()
        biases += bias[:-1].tolist()
        constant += bias[-1] * share * scale
    biases.append(constant + (scaling.centre[-1] + offset * scale))
    (source, target, weight), n_nodes = np.hstack(links), n_inputs + len(biases)
    # The members share their links from features to the output.
    pairs, which = np.unique(target % n_nodes * n_nodes + source, return_inverse=True)
    # A target near the largest float can make a weight overflow, and the model must still store.
    bias, weight = np.nan_to_num(biases), np.nan_to_num(np.bincount(which, weight).astype(float))
    target, source = np.divmod(pairs[weight != 0].astype(np.int64), n_nodes)
    whole = Wiring(np.array([*activations, IDENTITY]), bias, source, target, weight[weight != 0])
    wiring, features = whole.pruned(n_inputs, np.array([-1]))
    return Network(features.tolist(), scaling[features], wiring)


def _with_linear_output(genome: Genes, n_inputs: int) -> Wiring:
    """Wire a genome, whose output becomes a hidden node unless it is linear."""
    wiring = Wiring.of(genome, n_inputs, n_outputs=1)
    last = n_inputs + len(wiring.bias) - 1
    more = Wiring._make(map(np.append, wiring, (IDENTITY, 0.0, last, last + 1, 1.0)))
    return wiring if wiring.activation[-1] == IDENTITY else more
