"""The arrays that hold one run's genomes and species."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper, slicing
from skevo.neat.genome import GENE, Genes, record_type

Records = NDArray[Any]

MEMBER = record_type(
    n_genes=np.int64,
    species=np.int64,  # a position in `Population.species`
    loss=np.float64,  # mean squared error on the scaled target
    adjusted=np.float64,  # fitness after niching
    distance=np.float64,  # to whichever genome it was last compared with
    grows=np.bool_,  # whether it gets new nodes when it is scored
)
SPECIES = record_type(
    label=np.int64,  # never used again within the run
    champion=np.int64,  # its best member, and its representative in the next generation
    n_members=np.int64,
    age=np.int64,  # 1 in its first generation
    stale=np.int64,  # generations since `best_loss` fell
    best_loss=np.float64,
    mean_fitness=np.float64,
    growth=np.float64,  # `mean_fitness` over that of the last generation
    share=np.float64,
    offspring=np.int64,
)
STATUS = record_type(
    n_species=np.int64,
    n_labels=np.int64,
    best=np.int64,  # the best member
    stale=np.int64,  # generations since `best_loss` fell
    best_loss=np.float64,
)


class Genomes(NamedTuple):
    """One generation: a row of genes and a record for each member."""

    genes: Genes
    members: Records


class Population(NamedTuple):
    current: Genomes
    parents: Genomes
    species: Records  # the first `n_species` are alive
    status: Records  # a single record

    def aged(self) -> "Population":
        """The current generation becomes the parents, whose arrays are free for their children."""
        return Population(self.parents, self.current, self.species, self.status)


def empty_population(size: int, capacity: int) -> Population:
    current, parents = (
        Genomes(np.zeros((size, capacity), GENE), np.zeros(size, MEMBER)) for _ in range(2)
    )
    # Every child may found a species before those of the parents are found empty.
    population = Population(current, parents, np.zeros(2 * size, SPECIES), np.zeros(1, STATUS))
    population.status["best_loss"] = np.inf
    return population


@slicing
def genome_of(genomes: Genomes, index: int) -> Genes:
    return genomes.genes[index, : genomes.members[index].n_genes]


@helper
def fitness(loss: float) -> float:
    return 1.0 / (1.0 + loss)
