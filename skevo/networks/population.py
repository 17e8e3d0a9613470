"""The arrays that hold a population: its genomes, their parents and their species."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.kernels.jit import slicing
from skevo.kernels.random import Stream, new_stream
from skevo.networks.genome import GENE, Genes, capacity, first_output, innovation, record_type
from skevo.networks.settings import NEATSettings

Records = NDArray[Any]

INDIVIDUAL = record_type(
    n_genes=np.int64,
    species=np.int64,  # This is a position in `Population.species`.
    fitness=np.float64,  # The caller sets it. It is finite, and higher is better.
    adjusted=np.float64,  # This is the fitness after niching.
    distance=np.float64,  # This is the distance to whichever genome it was last compared with.
    is_mutant=np.bool_,  # A founder, or a champion that was copied unchanged, is not.
)
SPECIES = record_type(
    label=np.int64,  # No later species of the population gets the same label.
    champion=np.int64,  # Its fittest individual represents it in the next generation.
    n_individuals=np.int64,
    age=np.int64,  # It is 1 in the species' first generation.
    stale=np.int64,  # This counts the generations since `best_fitness` rose.
    best_fitness=np.float64,
    mean_fitness=np.float64,
    growth=np.float64,  # This is `mean_fitness` over that of the generation before.
    share=np.float64,  # This is its claim on the next generation, while places are allotted.
    n_offspring=np.int64,
)
STATUS = record_type(
    n_species=np.int64,
    n_labels=np.int64,
    champion=np.int64,  # This and the next two are as for a species, but of the whole population.
    stale=np.int64,
    best_fitness=np.float64,
)
_WHEEL = record_type(individual=np.int64, reach=np.float64)


class Genomes(NamedTuple):
    """Each individual of one generation has a row of genes and a record."""

    genes: Genes
    individuals: Records


class Population(NamedTuple):
    current: Genomes
    parents: Genomes
    species: Records  # Only the first `n_species` are alive.
    status: Records  # It holds a single record.
    wheel: Records  # Parents are drawn from this roulette wheel.
    stream: Stream

    @property
    def living_species(self) -> Records:
        return self.species[: self.status["n_species"][0]]

    @property
    def champion(self) -> Genes:
        return genome_of(self.current, self.status["champion"][0])


def new_population(settings: NEATSettings) -> Population:
    """Allocate a population that has no genes yet."""
    size = settings.population_size
    room = capacity(settings.n_inputs, settings.max_nodes, settings.n_outputs)
    current, parents = (
        Genomes(np.zeros((size, room), GENE), np.zeros(size, INDIVIDUAL)) for _ in range(2)
    )
    # Every child may found a species before those of the parents are found empty.
    species, status = np.zeros(2 * size, SPECIES), np.zeros(1, STATUS)
    status["best_fitness"] = -np.inf
    return Population(current, parents, species, status, np.zeros(size, _WHEEL), new_stream())


def initialise(
    genomes: Genomes,
    n_inputs: int,
    sources: NDArray[Any],
    weights: ArrayLike,
    activation: int,
    n_outputs: int = 1,
) -> None:
    """Start every genome with links from the inputs `sources` straight to each output in turn."""
    outputs, sources = np.arange(n_outputs).repeat(len(sources)), np.tile(sources, n_outputs)
    genes = genomes.genes[:, : len(sources)]
    genes["innovation"] = innovation(sources, first_output(n_outputs) + outputs)
    genes["source"], genes["target"], genes["weight"] = sources, n_inputs + outputs, weights
    genes["activation"], genes["enabled"] = activation, True
    genomes.individuals["n_genes"] = len(sources)


def has_room_for(genome: Genes, settings: NEATSettings) -> bool:
    """Tell whether a genome from elsewhere is small enough for a population of these settings."""
    n_inputs, n_outputs, max_nodes = settings.n_inputs, settings.n_outputs, settings.max_nodes
    n_hidden = int(genome["target"][-1]) + 1 - n_inputs - n_outputs
    return len(genome) <= capacity(n_inputs, max_nodes, n_outputs) and n_hidden <= max_nodes


@slicing
def genome_of(genomes: Genomes, index: int) -> Genes:
    return genomes.genes[index, : genomes.individuals[index].n_genes]
