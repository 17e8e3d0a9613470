"""A genome is an array of link genes, sorted so that it can be evaluated from first to last.

Every node has an id, and links lead only from lower ids to higher ones, so no network has a cycle.
The bias has id 0, the other inputs follow, and the outputs, which no link leaves, have the highest.
A link's innovation number is its pair of ids. It is thus the same in every genome, without a
registry.

A genome lives at the start of a row with room to spare. Functions that edit one take that row and
the genome's size, and return the new size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper, inlined
from skevo.kernels.random import Stream, uniform

BIAS = 0
OUTPUT = 2**31 - 1

# A genome has room for this many links for each hidden node. It is a rule of thumb.
_LINKS_PER_NODE = 8
# The distance counts the mean weight difference this many times. It is the niching paper's c3.
_WEIGHT_COEFFICIENT = 2.0
# A gene that either parent has disabled stays so with this chance, as in the original NEAT.
_STAYS_DISABLED = 0.75


def record_type(**fields: Any) -> np.dtype[Any]:
    """Make a structured dtype whose fields are attributes, in Python as in kernels."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


GENE = record_type(
    innovation=np.int64,
    weight=np.float32,
    # A node's slot is its position among this genome's nodes. `arrange` sets these two.
    source=np.uint32,
    target=np.uint32,
    activation=np.uint8,  # Every link into a node carries that node's activation.
    enabled=np.bool_,
)
Genes = NDArray[Any]


def capacity(n_inputs: int, max_nodes: int, n_outputs: int = 1) -> int:
    """Return the number of genes that a genome has room for."""
    return n_inputs * n_outputs + _LINKS_PER_NODE * max_nodes


@inlined
def innovation(source: Any, target: Any) -> Any:
    return (target << 32) | source


@inlined
def source_id(innovation: Any) -> Any:
    return innovation & OUTPUT


@inlined
def target_id(innovation: Any) -> Any:
    return innovation >> 32


@inlined
def first_output(n_outputs: int) -> int:
    """Give the lowest id of an output."""
    return OUTPUT + 1 - n_outputs


@helper
def count_hidden(genes: Genes, size: int, n_inputs: int, n_outputs: int = 1) -> int:
    return genes[size - 1].target + 1 - n_inputs - n_outputs


@helper
def first_into(genes: Genes, size: int, node: int) -> int:
    """Find the position of the first link into `node`, or into the next higher node."""
    low, high = 0, size
    while low < high:
        middle = (low + high) >> 1
        if target_id(genes[middle].innovation) < node:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def has_node(genes: Genes, size: int, node: int) -> bool:
    """Tell whether a link leads into `node`. The genes need not be sorted."""
    found = False
    for gene in genes[:size]:
        found |= target_id(gene.innovation) == node
    return found


@helper
def has_link(genes: Genes, size: int, source: int, target: int) -> bool:
    """Tell whether two ids are linked. The genes need not be sorted."""
    found = False
    for gene in genes[:size]:
        found |= gene.innovation == innovation(source, target)
    return found


@inlined
def append(
    genes: Genes, size: int, source: int, target: int, weight: float, activation: int
) -> int:
    """Add a link between two ids. The genome then needs `arrange`."""
    gene = genes[size]
    gene.innovation, gene.weight = innovation(source, target), weight
    gene.activation, gene.enabled = activation, True
    return size + 1


@helper
def arrange(genes: Genes, size: int, n_inputs: int) -> None:
    """Sort the genes after an edit, and number the nodes' slots."""
    for position in range(1, size):
        if genes[position].innovation < genes[position - 1].innovation:
            _move_back(genes, position)
    slot, node = n_inputs - 1, -1
    for position in range(size):
        gene = genes[position]
        if target_id(gene.innovation) != node:
            slot, node = slot + 1, target_id(gene.innovation)
        source = source_id(gene.innovation)
        if source >= n_inputs:
            source = genes[first_into(genes, position, source)].target
        gene.source, gene.target = source, slot


@inlined
def _move_back(genes: Genes, position: int) -> None:
    """Sort one gene into the sorted genes before it."""
    gene = genes[position]
    number, weight = gene.innovation, gene.weight
    activation, enabled = gene.activation, gene.enabled
    while position > 0 and genes[position - 1].innovation > number:
        genes[position] = genes[position - 1]
        position -= 1
    gene = genes[position]
    gene.innovation, gene.weight = number, weight
    gene.activation, gene.enabled = activation, enabled


@helper
def distance(one: Genes, other: Genes, limit: float) -> float:
    """Return the compatibility distance, or any value over `limit` if the distance is over it."""
    i = j = matching = 0
    difference = 0.0
    while i < len(one) and j < len(other):
        if one[i].innovation == other[j].innovation:
            difference += abs(one[i].weight - other[j].weight)
            i, j, matching = i + 1, j + 1, matching + 1
            continue
        if one[i].innovation < other[j].innovation:
            i += 1
        else:
            j += 1
        if i + j - 2 * matching > limit:
            break
    unmatched = len(one) + len(other) - 2 * matching  # Excess and disjoint genes weigh the same.
    return unmatched + _WEIGHT_COEFFICIENT * difference / max(matching, 1)


@helper
def cross(child: Genes, other: Genes, stream: Stream) -> None:
    """Mix the matching genes of `other` into `child`, a copy of the fitter parent."""
    position = 0
    for gene in child:
        while position < len(other) - 1 and other[position].innovation < gene.innovation:
            position += 1
        match = other[position]
        if match.innovation == gene.innovation:
            gene.weight = match.weight if uniform(stream) < 0.5 else gene.weight
            if not (gene.enabled and match.enabled):
                gene.enabled = uniform(stream) >= _STAYS_DISABLED
