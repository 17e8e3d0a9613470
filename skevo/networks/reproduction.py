"""Share the next generation's places among the species, and fill them with offspring."""

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, restart, uniform
from skevo.networks.genome import cross
from skevo.networks.mutation import mutate
from skevo.networks.niching import adjust_fitness
from skevo.networks.population import Population, Records, genome_of
from skevo.networks.settings import NEATSettings
from skevo.networks.stagnation import POPULATION_PATIENCE, share_factor

# Both numbers are those of the original NEAT.
_COPY_PROBABILITY = 0.25  # This share of the children has one parent instead of two.
_SMALL_SPECIES = 5  # A species larger than this keeps its champion unchanged.


def reproduce(
    population: Population, settings: NEATSettings, generation: int, key: int
) -> Population:
    """Return the population that follows `generation`. It takes over the old one's arrays."""
    population = population._replace(current=population.parents, parents=population.current)
    breed(population, settings, generation, key)
    return population


@kernel
def breed(population: Population, settings: NEATSettings, generation: int, key: int) -> None:
    """Fill the current generation with the children of the parents."""
    parents, status = population.parents, population.status[0]
    restart(population.stream, key, 0)
    if status.stale >= POPULATION_PATIENCE:
        _wipe(population, settings, key)
        return
    living, child = population.species[: status.n_species], 0
    adjust_fitness(parents, living, settings, generation)
    allot_offspring(parents.individuals, living, status.champion)
    for position, species in enumerate(living):
        wheel = population.wheel[: fill_wheel(population.wheel, parents.individuals, position)]
        has_elite = species.n_individuals > _SMALL_SPECIES or species.champion == status.champion
        for birth in range(species.n_offspring):
            if birth == 0 and has_elite:
                _copy(population, species.champion, child)
            else:
                _mate(population, wheel, child)
                _vary(population, child, settings, key)
            child += 1


@helper
def _wipe(population: Population, settings: NEATSettings, key: int) -> None:
    """Drop every species, and start again from the champion and its mutants."""
    status = population.status[0]
    status.n_species = status.stale = 0
    for child in range(settings.population_size):
        _copy(population, status.champion, child)
        if child > 0:
            _vary(population, child, settings, key)


@helper
def allot_offspring(individuals: Records, living: Records, champion: int) -> None:
    """Give each species places by its adjusted fitness, and the champion's at least one."""
    home = individuals[champion].species
    for species in living:
        species.share = 0.0
    for individual in individuals:
        species = living[individual.species]
        factor = share_factor(species.stale, individual.species == home)
        species.share += factor * individual.adjusted
    _round_by_largest_remainder(living, len(individuals))
    if living[home].n_offspring == 0:
        richest = living[home]
        for species in living:
            richest = species if species.n_offspring > richest.n_offspring else richest
        richest.n_offspring -= 1
        living[home].n_offspring += 1


@helper
def _round_by_largest_remainder(living: Records, n_places: int) -> None:
    whole, n_free = 0.0, n_places
    for species in living:
        whole += species.share
    for species in living:
        quota = n_places * (species.share / whole if whole > 0 else 1 / len(living))
        species.n_offspring = int(quota)
        species.share = quota - species.n_offspring
        n_free -= species.n_offspring
    for _ in range(n_free):
        neediest = living[0]
        for species in living:
            neediest = species if species.share > neediest.share else neediest
        neediest.n_offspring += 1
        neediest.share -= 1


@helper
def fill_wheel(wheel: Records, individuals: Records, species: int) -> int:
    """List a species' individuals with a running sum of adjusted fitness, and count them."""
    count, reach = 0, 0.0
    for index, individual in enumerate(individuals):
        if individual.species == species:
            reach += individual.adjusted
            wheel[count].individual, wheel[count].reach = index, reach
            count += 1
    return count


@helper
def spin(wheel: Records, stream: Stream) -> int:
    """Draw an individual in proportion to its adjusted fitness."""
    low, high = 0, len(wheel) - 1
    point = uniform(stream) * wheel[high].reach
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if wheel[middle].reach <= point else (low, middle)
    return wheel[low].individual


@helper
def _mate(population: Population, wheel: Records, child: int) -> None:
    parents, stream = population.parents, population.stream
    fitter, other = spin(wheel, stream), spin(wheel, stream)
    crosses = uniform(stream) >= _COPY_PROBABILITY
    if crosses and parents.individuals[other].fitness > parents.individuals[fitter].fitness:
        fitter, other = other, fitter
    _copy(population, fitter, child)
    if crosses:
        cross(genome_of(population.current, child), genome_of(parents, other), stream)


@helper
def _copy(population: Population, parent: int, child: int) -> None:
    genome, genes = genome_of(population.parents, parent), population.current.genes[child]
    for position in range(len(genome)):
        genes[position] = genome[position]
    individual = population.current.individuals[child]
    individual.n_genes, individual.is_mutant = len(genome), False
    individual.species = population.parents.individuals[parent].species


@helper
def _vary(population: Population, child: int, settings: NEATSettings, key: int) -> None:
    genes, individual = population.current.genes[child], population.current.individuals[child]
    individual.n_genes = mutate(genes, individual.n_genes, settings, population.stream, key)
    individual.is_mutant = True
