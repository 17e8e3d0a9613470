"""Random changes to a genome's structure and weights."""

import numpy as np

from skevo.kernels.jit import helper
from skevo.kernels.random import Stream, below, scramble, uniform
from skevo.networks.genome import (
    Genes,
    append,
    arrange,
    count_hidden,
    first_output,
    has_link,
    has_node,
    source_id,
    target_id,
)
from skevo.networks.settings import NEATSettings

# The first two are the original NEAT's. The niching paper is silent on the next three, which were
# chosen because they reproduce its order of the rules.
_WEIGHT_MUTATION_PROBABILITY = 0.8  # A child with no structural change has its weights mutated.
_FRESH_WEIGHT_PROBABILITY = 0.1  # A touched weight is drawn anew instead of taking a step.
_TOUCH_PROBABILITY = 0.2  # Weight mutation touches this share of the genes.
_LARGEST_STEP = 0.5
LARGEST_WEIGHT = 8.0
# These two are rules of thumb.
_LINK_ATTEMPTS = 20  # A mutation gives up after drawing this many unsuitable links.
_PRUNING_DRAWS = 32  # Pruning removes the weakest of this many random links.


@helper
def mutate(genes: Genes, size: int, settings: NEATSettings, stream: Stream, key: int) -> int:
    """Make at most one kind of change. `key` is shared by the generation."""
    if settings.splits_links and uniform(stream) < settings.add_node_probability:
        size = add_node(genes, size, settings, stream, key)
    elif uniform(stream) < settings.add_link_probability:
        size = add_link(genes, size, settings, stream)
    elif uniform(stream) < settings.prune_probability:
        size = prune(genes, size, settings.n_inputs, stream)
    else:
        if settings.mutates_weights and uniform(stream) < _WEIGHT_MUTATION_PROBABILITY:
            mutate_weights(genes, size, stream)
        return size
    arrange(genes, size, settings.n_inputs)
    return size


@helper
def draw_activation(allowed: int, stream: Stream) -> int:
    """Draw the position of one of the set bits of `allowed`, from the bytes that it fills."""
    n_bits = 8
    while allowed >> n_bits:
        n_bits += 8
    while True:
        activation = below(stream, n_bits)
        if allowed >> activation & 1:
            return activation


@helper
def add_node(genes: Genes, size: int, settings: NEATSettings, stream: Stream, key: int) -> int:
    """Split an enabled link in two."""
    position = draw_enabled(genes, size, stream) if has_room(genes, size, 2, settings) else -1
    node = node_on(genes, size, position, settings, key)
    if node < 0:
        return size
    link = genes[position]
    source, target = source_id(link.innovation), target_id(link.innovation)
    link.enabled = False
    size = append(genes, size, source, node, 1.0, draw_activation(settings.activations, stream))
    return append(genes, size, node, target, link.weight, link.activation)


@helper
def has_room(genes: Genes, size: int, n_links: int, settings: NEATSettings) -> bool:
    """Tell whether a genome can take one more node, with so many links."""
    n_hidden = count_hidden(genes, size, settings.n_inputs, settings.n_outputs)
    return size + n_links <= len(genes) and n_hidden < settings.max_nodes


@helper
def draw_enabled(genes: Genes, size: int, stream: Stream) -> int:
    """Draw the position of an enabled link, or give up with -1."""
    for _ in range(1 + _LINK_ATTEMPTS):
        position = below(stream, size)
        if genes[position].enabled:
            return position
    return -1


@helper
def node_on(genes: Genes, size: int, position: int, settings: NEATSettings, key: int) -> int:
    """Give an unused id between a link's ends, or -1. It is the same throughout a generation."""
    if position < 0:
        return -1
    number = genes[position].innovation
    lowest = max(source_id(number) + 1, settings.n_inputs)
    n_free = min(target_id(number), first_output(settings.n_outputs)) - lowest
    if n_free == 0:
        return -1
    chance = np.int64(scramble(np.uint64(key ^ number)) >> np.uint64(1))
    node = lowest + int(chance) % n_free
    return -1 if has_node(genes, size, node) else node


@helper
def add_link(genes: Genes, size: int, settings: NEATSettings, stream: Stream) -> int:
    """Link two nodes that were not linked. A link that will be trained starts at 0."""
    n_inputs = settings.n_inputs
    n_hidden = count_hidden(genes, size, n_inputs, settings.n_outputs)
    for _ in range(_LINK_ATTEMPTS if size < len(genes) else 0):
        slot = n_inputs + below(stream, n_hidden + settings.n_outputs)
        into = genes[_link_into(genes, slot)]
        source = below(stream, min(slot, n_inputs + n_hidden))
        if source >= n_inputs:
            source = target_id(genes[_link_into(genes, source)].innovation)
        target = target_id(into.innovation)
        if not has_link(genes, size, source, target):
            weight = 2 * uniform(stream) - 1 if settings.mutates_weights else 0.0
            return append(genes, size, source, target, weight, into.activation)
    return size


@helper
def _link_into(genes: Genes, slot: int) -> int:
    position = 0
    while genes[position].target != slot:
        position += 1
    return position


@helper
def prune(genes: Genes, size: int, n_inputs: int, stream: Stream) -> int:
    """Remove a weak link, and the hidden node that it leaves without a use."""
    weakest, smallest = -1, np.inf
    for _ in range(_PRUNING_DRAWS):
        position = below(stream, size)
        if abs(genes[position].weight) < smallest and _can_go(genes, position):
            weakest, smallest = position, abs(genes[position].weight)
    if weakest < 0:
        return size
    source = genes[weakest].source
    uses = 0
    for gene in genes[:size]:
        uses += gene.source == source
    unused = source if uses == 1 and source >= n_inputs else -1
    kept = 0
    for position in range(size):
        if position != weakest and genes[position].target != unused:
            genes[kept] = genes[position]
            kept += 1
    return kept


@helper
def _can_go(genes: Genes, position: int) -> bool:
    """Each node keeps its first link, by which it exists; that is the bias, if it has one."""
    return position > 0 and genes[position - 1].target == genes[position].target


@helper
def mutate_weights(genes: Genes, size: int, stream: Stream) -> None:
    """Give some weights a random step, or now and then a fresh value."""
    for gene in genes[:size]:
        if uniform(stream) < _TOUCH_PROBABILITY:
            chance = 2 * uniform(stream) - 1
            if uniform(stream) < _FRESH_WEIGHT_PROBABILITY:
                gene.weight = chance
            else:
                stepped = gene.weight + _LARGEST_STEP * chance
                gene.weight = min(max(stepped, -LARGEST_WEIGHT), LARGEST_WEIGHT)
