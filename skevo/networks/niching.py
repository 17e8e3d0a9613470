"""Niching: the rules that turn fitness into the adjusted fitness by which parents are drawn.

To add a rule, write a function that multiplies each individual's `adjusted` by a factor of 0 or
more, name it in `RULES`, and call it from `adjust_fitness`. The estimator then accepts the name.
"""

import numpy as np

from skevo.kernels.jit import helper
from skevo.networks.genome import distance
from skevo.networks.population import Genomes, Records, genome_of
from skevo.networks.settings import NEATSettings

RULES = ("standard", "rank", "topology", "hybrid")
STANDARD, RANK, TOPOLOGY, HYBRID = range(len(RULES))

CRITERIA = ("size", "fitness", "growth", "age")

# These bounds are the niching paper's. The first of a pair earns three points, the second two.
_SIZE_THIRDS = (1, 2)  # A species is smaller than so many thirds of the largest.
_STANDINGS = (0.7, 0.3)  # Its mean fitness, scaled to [0, 1] over the species, is at least this.
_AGES = (1, 8)  # It is at most so many generations old.
# A mean of at least the first number of points is rank 1, and of at most the second rank 3.
_RANK_POINTS = (2.5, 1.5)


@helper
def adjust_fitness(
    genomes: Genomes, living: Records, settings: NEATSettings, generation: int
) -> None:
    """Set each individual's adjusted fitness, given the living species."""
    individuals, rule = genomes.individuals, settings.niching
    for individual in individuals:
        individual.adjusted = individual.fitness
        if settings.selects_by_place:
            individual.adjusted = settings.place_decay ** _place(individuals, individual.fitness)
    if rule == HYBRID:
        rule = RANK if generation < settings.hybrid_switch else TOPOLOGY
    if rule == STANDARD:
        _share_within_species(individuals, living)
    elif rule == RANK:
        _share_by_rank(individuals, living, settings.rank_criteria)
    elif rule == TOPOLOGY:
        _weigh_by_topology(genomes, living)


@helper
def _place(individuals: Records, fitness: float) -> int:
    n_better = 0
    for other in individuals:
        n_better += other.fitness > fitness
    return n_better


@helper
def _share_within_species(individuals: Records, living: Records) -> None:
    """Divide by the size of the individual's own species."""
    for individual in individuals:
        individual.adjusted /= living[individual.species].n_individuals


@helper
def _share_by_rank(individuals: Records, living: Records, criteria: int) -> None:
    """Divide by the smallest species' size at rank 1, the largest's at 3, and their mean at 2."""
    smallest, largest, worst, best = len(individuals), 0, np.inf, -np.inf
    for species in living:
        size = species.n_individuals
        smallest, largest = min(smallest, size), max(largest, size)
        worst, best = min(worst, species.mean_fitness), max(best, species.mean_fitness)
    for individual in individuals:
        species = living[individual.species]
        standing = (species.mean_fitness - worst) / (best - worst) if best > worst else 1.0
        thirds = 3 * species.n_individuals / largest
        points = (  # These are in the order of `CRITERIA`.
            1 + (thirds < _SIZE_THIRDS[0]) + (thirds < _SIZE_THIRDS[1]),
            1 + (standing >= _STANDINGS[0]) + (standing >= _STANDINGS[1]),
            1 + (species.growth > 1) + (species.growth >= 1),
            1 + (species.age <= _AGES[0]) + (species.age <= _AGES[1]),
        )
        mean = _mean_of_chosen(points, criteria)
        if mean >= _RANK_POINTS[0]:
            individual.adjusted /= smallest
        else:
            individual.adjusted /= largest if mean <= _RANK_POINTS[1] else (smallest + largest) / 2


@helper
def _mean_of_chosen(points: tuple[int, ...], criteria: int) -> float:
    total = count = 0
    for position in range(len(points)):
        if criteria >> position & 1:
            total, count = total + points[position], count + 1
    return total / count


@helper
def _weigh_by_topology(genomes: Genomes, living: Records) -> None:
    """Favour the genomes that are near the champion of the largest species."""
    individuals, largest = genomes.individuals, living[0]
    for species in living:
        if species.n_individuals > largest.n_individuals:
            largest = species
    centre = genome_of(genomes, largest.champion)
    farthest = 0.0  # The nearest is the champion itself, at 0.
    for index in range(len(individuals)):
        individuals[index].distance = distance(genome_of(genomes, index), centre, np.inf)
        farthest = max(farthest, individuals[index].distance)
    for individual in individuals:
        remoteness = individual.distance / farthest if farthest > 0 else 0.0
        individual.adjusted *= largest.n_individuals * (1 - remoteness)
