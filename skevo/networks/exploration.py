"""Variation for a fitness that is a black box, with no gradient to follow and no known scale.

Selection is by place, and reproduction is NEAT's own. Each child then gets one change: a whole
node beside a link, a link more or fewer, a differential step, or a random step of random length.
"""

import math

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, below, normal, uniform
from skevo.networks.genome import BIAS, Genes, append, arrange, has_link, source_id, target_id
from skevo.networks.mutation import (
    LARGEST_WEIGHT,
    add_link,
    draw_activation,
    draw_enabled,
    has_room,
    node_on,
    prune,
)
from skevo.networks.population import Population, Records, genome_of
from skevo.networks.reproduction import fill_wheel, reproduce, spin
from skevo.networks.settings import NEATSettings

# These were chosen together on XOR, the double pole, 3-bit parity and three small regressions.
FIRST_WEIGHT = 0.3  # The first generation's weights are uniform up to this size.
# Fitness by place falls by a factor of e over this share of the population. Each generation without
# progress, up to so many, adds as much again, so that a population that is stuck spreads out.
_PLACE_SCALE, _MOST_EASINGS = 0.05, 12
_N_MORE_SOURCES = 5  # Beside the link's source and the bias, a new node draws so many sources.
_INCOMING_WEIGHT, _INCOMING_BIAS = 2.2, 1.5  # These are their weights' standard deviations.
_OUTGOING_WEIGHTS = 0.8, 2.5  # That of its outgoing weight is drawn from this range.
_DIFFERENTIAL_PROBABILITY = 0.55  # This share of the changes to weights are differential steps.
_LONGEST_DIFFERENTIAL = 1.2  # Such a step is up to so many times the difference.
_STEPS = 0.05, 0.9  # A random step's standard deviation is drawn from this range.
_TOUCH_PROBABILITY = 0.45  # It moves one weight, and this share of the others.


def explore(
    population: Population, settings: NEATSettings, generation: int, key: int, n_stuck: int = 0
) -> Population:
    """Return the population that follows `generation`. It takes over the old one's arrays.

    `n_stuck` counts the generations for which the best fitness has stayed the same.
    """
    scale = _PLACE_SCALE * (1 + min(n_stuck, _MOST_EASINGS))
    unvaried = settings._replace(
        splits_links=False,
        mutates_weights=False,
        add_link_probability=0.0,
        prune_probability=0.0,
        selects_by_place=True,
        place_decay=math.exp(-1 / (scale * settings.population_size)),
    )
    population.status["stale"] = 0  # Whether to start afresh is the caller's decision.
    population = reproduce(population, unvaried, generation, key)
    _vary_children(population, settings, key)
    return population


@kernel
def _vary_children(population: Population, settings: NEATSettings, key: int) -> None:
    stream, species, n_kin = population.stream, -1, 0
    for child, individual in enumerate(population.current.individuals):
        if not individual.is_mutant:
            continue
        if individual.species != species:
            species = individual.species
            n_kin = fill_wheel(population.wheel, population.parents.individuals, species)
        genes, size = population.current.genes[child], individual.n_genes
        individual.n_genes = _change_structure(genes, size, settings, stream, key)
        if individual.n_genes != size:
            arrange(genes, individual.n_genes, settings.n_inputs)
        elif not (
            uniform(stream) < _DIFFERENTIAL_PROBABILITY
            and _follow_kin(genes[:size], population, population.wheel[:n_kin])
        ):
            random_step(genes[:size], stream)


@helper
def _change_structure(
    genes: Genes, size: int, settings: NEATSettings, stream: Stream, key: int
) -> int:
    if uniform(stream) < settings.add_node_probability:
        return add_whole_node(genes, size, settings, stream, key)
    if uniform(stream) < settings.add_link_probability:
        return add_link(genes, size, settings, stream)
    if uniform(stream) < settings.prune_probability:
        return prune(genes, size, settings.n_inputs, stream)
    return size


@helper
def add_whole_node(
    genes: Genes, size: int, settings: NEATSettings, stream: Stream, key: int
) -> int:
    """Add a node beside a link, with enough sources to compute something new at once."""
    if not has_room(genes, size, _N_MORE_SOURCES + 3, settings):
        return size
    position = draw_enabled(genes, size, stream)
    node = node_on(genes, size, position, settings, key)
    if node < 0:
        return size
    link, activation = genes[position], draw_activation(settings.activations, stream)
    grown = append(genes, size, BIAS, node, _INCOMING_BIAS * normal(stream), activation)
    for draw in range(1 + _N_MORE_SOURCES):
        source = source_id(genes[below(stream, size) if draw else position].innovation)
        if source < node and not has_link(genes[size:], grown - size, source, node):
            weight = _INCOMING_WEIGHT * normal(stream)
            grown = append(genes, grown, source, node, weight, activation)
    weight = _log_uniform(_OUTGOING_WEIGHTS, stream) * normal(stream)
    return append(genes, grown, node, target_id(link.innovation), weight, link.activation)


@helper
def _follow_kin(genome: Genes, population: Population, kin: Records) -> bool:
    """Step from a random member of the species towards a selected one, if they differ."""
    parents, stream = population.parents, population.stream
    better, worse = spin(kin, stream), kin[below(stream, len(kin))].individual
    if parents.individuals[worse].fitness > parents.individuals[better].fitness:
        better, worse = worse, better
    factor = _LONGEST_DIFFERENTIAL * uniform(stream)
    return differential_step(genome, genome_of(parents, better), genome_of(parents, worse), factor)


@helper
def differential_step(genome: Genes, better: Genes, worse: Genes, factor: float) -> bool:
    """Add a multiple of `better - worse` to the weights that all share. Tell whether any moved.

    As in differential evolution, such steps take their length and direction from the population.
    """
    i = j = 0
    has_moved = False
    for gene in genome:
        while i < len(better) - 1 and better[i].innovation < gene.innovation:
            i += 1
        while j < len(worse) - 1 and worse[j].innovation < gene.innovation:
            j += 1
        if better[i].innovation == gene.innovation == worse[j].innovation:
            difference = better[i].weight - worse[j].weight
            gene.weight = _bounded(gene.weight + factor * difference)
            has_moved |= difference != 0
    return has_moved


@helper
def random_step(genome: Genes, stream: Stream) -> None:
    """Move some weights by normal steps, of one random scale."""
    scale, surely_moved = _log_uniform(_STEPS, stream), below(stream, len(genome))
    for position, gene in enumerate(genome):
        if position == surely_moved or uniform(stream) < _TOUCH_PROBABILITY:
            gene.weight = _bounded(gene.weight + scale * normal(stream))


@helper
def _log_uniform(ends: tuple[float, float], stream: Stream) -> float:
    return ends[0] * (ends[1] / ends[0]) ** uniform(stream)


@helper
def _bounded(weight: float) -> float:
    return min(max(weight, -LARGEST_WEIGHT), LARGEST_WEIGHT)
