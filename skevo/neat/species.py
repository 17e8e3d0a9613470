"""Sort a generation into species of similar genomes, and keep each species' record."""

import numpy as np

from skevo.kernels.jit import helper
from skevo.neat.genome import distance
from skevo.neat.population import Population, Records, fitness, genome_of


@helper
def steered_threshold(population: Population, target_species: int) -> float:
    """The threshold at which just enough children stand apart to make up the missing species."""
    members, species = population.current.members, population.species
    n_species = population.status[0].n_species
    for index in range(len(members)):
        genome, nearest = genome_of(population.current, index), np.inf
        for kind in range(n_species):
            representative = genome_of(population.parents, species[kind].champion)
            nearest = min(nearest, distance(genome, representative, nearest))
        members[index].distance = nearest
    missing = target_species
    for kind in range(n_species):
        missing -= species[kind].offspring > 0
    threshold = np.inf
    for index in range(len(members)):
        farther = 0
        for other in range(len(members)):
            farther += members[other].distance > members[index].distance
        if farther <= max(missing, 0):
            threshold = min(threshold, members[index].distance)
    return threshold


@helper
def speciate(population: Population, threshold: float) -> None:
    """Put each genome in the first species within the threshold, or let it found one."""
    current, parents, species, status = population
    state = status[0]
    n_inherited = state.n_species
    for kind in range(n_inherited):
        species[kind].n_members = 0
    for index in range(len(current.members)):
        genome, kind = genome_of(current, index), 0
        while kind < state.n_species:
            founder = species[kind].champion
            other = (
                genome_of(parents, founder) if kind < n_inherited else genome_of(current, founder)
            )
            near_in_size = abs(len(genome) - len(other)) <= threshold
            if near_in_size and distance(genome, other, threshold) <= threshold:
                break
            kind += 1
        if kind == state.n_species:
            _found(species, status, index)
        current.members[index].species = kind
        species[kind].n_members += 1
    _drop_empty(current.members, species, status)


@helper
def _found(species: Records, status: Records, founder: int) -> None:
    state = status[0]
    new = species[state.n_species]
    new.label, new.champion, new.best_loss = state.n_labels, founder, np.inf
    new.n_members = new.age = new.stale = 0
    state.n_species += 1
    state.n_labels += 1


@helper
def _drop_empty(members: Records, species: Records, status: Records) -> None:
    kept = 0
    for kind in range(status[0].n_species):
        if species[kind].n_members == 0:
            for index in range(len(members)):
                members[index].species -= members[index].species > kept
        else:
            species[kept] = species[kind]
            kept += 1
    status[0].n_species = kept


@helper
def find_champions(members: Records, species: Records, status: Records) -> None:
    """Note the best member of each species, and of all. Ties go to the earlier one."""
    status[0].best = 0
    for index in range(len(members)):
        species[members[index].species].champion = index
    for index in range(len(members) - 1, -1, -1):
        kind = species[members[index].species]
        if members[index].loss <= members[kind.champion].loss:
            kind.champion = index
        if members[index].loss <= members[status[0].best].loss:
            status[0].best = index


@helper
def record_fitness(members: Records, species: Records) -> None:
    """Bring the age, mean fitness and growth of the living species up to date."""
    for position in range(len(species)):
        species[position].growth = species[position].mean_fitness
        species[position].mean_fitness = 0.0
    for index in range(len(members)):
        kind = species[members[index].species]
        kind.mean_fitness += fitness(members[index].loss) / kind.n_members
    for position in range(len(species)):
        kind = species[position]
        kind.age += 1
        kind.growth = kind.mean_fitness / kind.growth if kind.age > 1 else 1.0
