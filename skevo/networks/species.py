"""Sort a generation into species of similar genomes, and keep each species' record."""

import numpy as np

from skevo.kernels.jit import helper, kernel
from skevo.networks.genome import distance
from skevo.networks.population import Population, Records, genome_of
from skevo.networks.settings import NEATSettings
from skevo.networks.stagnation import record_progress


@kernel
def form_species(population: Population, settings: NEATSettings) -> None:
    """Give each individual its species, and each species its champion."""
    threshold = settings.compatibility_threshold
    if settings.target_species:
        threshold = _steered_threshold(population, settings.target_species)
    _speciate(population, threshold)
    _drop_empty(population)
    find_champions(population)


@kernel
def record_generation(population: Population) -> None:
    """Bring the species' records up to date, once the generation's fitness is final."""
    individuals, status = population.current.individuals, population.status[0]
    living = population.species[: status.n_species]
    find_champions(population)
    _record_fitness(individuals, living)
    record_progress(living, individuals)
    record_progress(population.status, individuals)


@helper
def _steered_threshold(population: Population, target_species: int) -> float:
    """Find the threshold at which just enough children stand apart to found the missing species."""
    individuals = population.current.individuals
    living = population.species[: population.status[0].n_species]
    for index in range(len(individuals)):
        genome, nearest = genome_of(population.current, index), np.inf
        for species in living:
            representative = genome_of(population.parents, species.champion)
            nearest = min(nearest, distance(genome, representative, nearest))
        individuals[index].distance = nearest
    n_missing, threshold = target_species, np.inf
    for species in living:
        n_missing -= species.n_offspring > 0
    for individual in individuals:
        n_farther = 0
        for other in individuals:
            n_farther += other.distance > individual.distance
        if n_farther <= max(n_missing, 0):
            threshold = min(threshold, individual.distance)
    return threshold


@helper
def _speciate(population: Population, threshold: float) -> None:
    """Put each genome in the first species within the threshold, or let it found one."""
    current, species, status = population.current, population.species, population.status[0]
    n_inherited = status.n_species
    for position in range(n_inherited):
        species[position].n_individuals = 0
    for index in range(len(current.individuals)):
        genome, position = genome_of(current, index), 0
        while position < status.n_species:
            home = population.parents if position < n_inherited else current
            other = genome_of(home, species[position].champion)
            near_in_size = abs(len(genome) - len(other)) <= threshold
            if near_in_size and distance(genome, other, threshold) <= threshold:
                break
            position += 1
        if position == status.n_species:
            new = species[position]
            new.label, new.champion, new.best_fitness = status.n_labels, index, -np.inf
            new.n_individuals = new.age = new.stale = 0
            status.n_species += 1
            status.n_labels += 1
        current.individuals[index].species = position
        species[position].n_individuals += 1


@helper
def _drop_empty(population: Population) -> None:
    species, status, n_kept = population.species, population.status[0], 0
    for position in range(status.n_species):
        if species[position].n_individuals == 0:
            for individual in population.current.individuals:
                individual.species -= individual.species > n_kept
        else:
            species[n_kept] = species[position]
            n_kept += 1
    status.n_species = n_kept


@helper
def find_champions(population: Population) -> None:
    """Note the fittest individual of each species, and of all. Ties go to the earlier one."""
    individuals, status = population.current.individuals, population.status[0]
    status.champion = 0
    for index in range(len(individuals)):
        population.species[individuals[index].species].champion = index
    for index in range(len(individuals) - 1, -1, -1):
        species = population.species[individuals[index].species]
        if individuals[index].fitness >= individuals[species.champion].fitness:
            species.champion = index
        if individuals[index].fitness >= individuals[status.champion].fitness:
            status.champion = index


@helper
def _record_fitness(individuals: Records, living: Records) -> None:
    for species in living:
        species.growth, species.mean_fitness = species.mean_fitness, 0.0
    for individual in individuals:
        species = living[individual.species]
        species.mean_fitness += individual.fitness / species.n_individuals
    for species in living:
        species.age += 1
        before, mean = species.growth, species.mean_fitness
        # The rules ask only whether a species grew, which a fitness of any sign can tell.
        ratio = mean / before if before > 0 else 1 + np.sign(mean - before)
        species.growth = ratio if species.age > 1 else 1.0
