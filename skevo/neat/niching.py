"""Niching: the rules that turn fitness into the adjusted fitness by which parents are drawn.

To add a rule, name it in `RULES` and give it a branch in `adjust_fitness`.
"""

import numpy as np

from skevo.kernels.jit import helper
from skevo.neat.genome import distance
from skevo.neat.population import Genomes, Records, fitness, genome_of
from skevo.neat.settings import Settings

RULES = ("standard", "rank", "topology", "hybrid")
STANDARD, RANK, TOPOLOGY, HYBRID = range(len(RULES))

CRITERIA = ("size", "fitness", "growth", "age")

# Trained genomes differ so little in 1 / (1 + loss) that it would hardly select. Each gets this
# fraction of the next better one's fitness instead.
_PLACE_DECAY = 0.5


@helper
def adjust_fitness(genomes: Genomes, species: Records, settings: Settings, generation: int) -> None:
    """Set each member's adjusted fitness, given the living species."""
    members, rule = genomes.members, settings.niching
    for index in range(len(members)):
        loss = members[index].loss
        members[index].adjusted = _by_place(members, loss) if settings.guided else fitness(loss)
    if rule == HYBRID:
        rule = RANK if generation < settings.hybrid_switch else TOPOLOGY
    if rule == STANDARD:
        share_within_species(members, species)
    elif rule == RANK:
        share_by_rank(members, species, settings.rank_criteria)
    elif rule == TOPOLOGY:
        weigh_by_topology(genomes, species)


@helper
def _by_place(members: Records, loss: float) -> float:
    value = 1.0
    for index in range(len(members)):
        value *= _PLACE_DECAY if members[index].loss < loss else 1.0
    return value


@helper
def share_within_species(members: Records, species: Records) -> None:
    """Divide by the size of the genome's own species."""
    for index in range(len(members)):
        members[index].adjusted /= species[members[index].species].n_members


@helper
def share_by_rank(members: Records, species: Records, criteria: int) -> None:
    """Divide by the smallest species' size at rank 1, the largest's at 3, and their mean at 2."""
    smallest, largest, worst, best = len(members), 0, np.inf, -np.inf
    for position in range(len(species)):
        kind = species[position]
        smallest, largest = min(smallest, kind.n_members), max(largest, kind.n_members)
        worst, best = min(worst, kind.mean_fitness), max(best, kind.mean_fitness)
    for index in range(len(members)):
        kind = species[members[index].species]
        standing = (kind.mean_fitness - worst) / (best - worst) if best > worst else 1.0
        points = (  # in the order of CRITERIA
            _points(3 * kind.n_members < largest, 3 * kind.n_members < 2 * largest),
            _points(standing >= 0.7, standing >= 0.3),
            _points(kind.growth > 1, kind.growth == 1),
            _points(kind.age == 1, kind.age <= 8),
        )
        mean = _mean_of_chosen(points, criteria)
        divisor = smallest if mean >= 2.5 else largest if mean <= 1.5 else (smallest + largest) / 2
        members[index].adjusted /= divisor


@helper
def _points(earns_three: bool, earns_two: bool) -> int:
    return 3 if earns_three else 2 if earns_two else 1


@helper
def _mean_of_chosen(points: tuple[int, ...], criteria: int) -> float:
    total = count = 0
    for position in range(len(points)):
        if criteria >> position & 1:
            total, count = total + points[position], count + 1
    return total / count


@helper
def weigh_by_topology(genomes: Genomes, species: Records) -> None:
    """Favour the genomes that are near the champion of the largest species."""
    members, largest = genomes.members, species[0]
    for position in range(len(species)):
        if species[position].n_members > largest.n_members:
            largest = species[position]
    centre = genome_of(genomes, largest.champion)
    farthest = 0.0  # the nearest is the champion itself, at 0
    for index in range(len(members)):
        members[index].distance = distance(genome_of(genomes, index), centre, np.inf)
        farthest = max(farthest, members[index].distance)
    for index in range(len(members)):
        remoteness = members[index].distance / farthest if farthest > 0 else 0.0
        members[index].adjusted *= largest.n_members * (1 - remoteness)
