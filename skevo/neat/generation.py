"""The kernels that score and judge a generation. Each is compiled only if the settings need it."""

from skevo.kernels.jit import kernel
from skevo.kernels.random import restart
from skevo.neat.evaluation import find_residuals, mean_square
from skevo.neat.genome import Genes
from skevo.neat.growth import grow
from skevo.neat.niching import adjust_fitness
from skevo.neat.population import Genomes, Population, genome_of
from skevo.neat.samples import Sample
from skevo.neat.settings import Settings
from skevo.neat.species import find_champions, record_fitness, speciate, steered_threshold
from skevo.neat.stagnation import record_progress
from skevo.neat.training import train
from skevo.neat.workspace import Workspace

# All genomes are scored on this many blocks, while they are in the cache, before the next ones.
_CACHED_BLOCKS = 64


@kernel
def score(genome: Genes, sample: Sample, workspace: Workspace) -> float:
    """The loss of one genome. Its residuals are left in the workspace."""
    find_residuals(genome, sample, workspace)
    return mean_square(workspace.residuals, sample.weight)


@kernel
def score_members(
    genomes: Genomes, start: int, stop: int, sample: Sample, workspace: Workspace
) -> None:
    for index in range(start, stop):
        genomes.members[index].loss = 0.0
    for first in range(0, len(sample.inputs), _CACHED_BLOCKS):
        span = slice(first, first + _CACHED_BLOCKS)
        part = Sample(sample.inputs[span], sample.target[span], sample.weight[span], 0, 0.0)
        for index in range(start, stop):
            genomes.members[index].loss += score(genome_of(genomes, index), part, workspace)


@kernel
def grow_members(
    genomes: Genomes,
    start: int,
    stop: int,
    sample: Sample,
    workspace: Workspace,
    settings: Settings,
    key: int,
) -> None:
    """Like `score_members`, and those that are due to grow do so."""
    for index in range(start, stop):
        member = genomes.members[index]
        member.loss = score(genome_of(genomes, index), sample, workspace)
        if member.grows:
            restart(workspace.stream, key, index)
            member.n_genes = grow(genomes.genes[index], member.n_genes, sample, settings, workspace)
            member.loss = mean_square(workspace.residuals, sample.weight)


@kernel
def form_species(population: Population, settings: Settings) -> None:
    threshold = settings.compatibility_threshold
    if settings.target_species:
        threshold = steered_threshold(population, settings.target_species)
    speciate(population, threshold)
    find_champions(population.current.members, population.species, population.status)


@kernel
def train_champions(
    population: Population, sample: Sample, workspace: Workspace, settings: Settings, key: int
) -> None:
    """Train the best member of each species. Its children inherit the weights."""
    restart(workspace.stream, key, 0)
    for kind in range(population.status[0].n_species):
        champion = population.species[kind].champion
        genome, member = (
            genome_of(population.current, champion),
            population.current.members[champion],
        )
        train(genome, member.loss, sample, settings, workspace)
        member.loss = score(genome, sample, workspace)


@kernel
def judge(population: Population, settings: Settings, generation: int) -> None:
    """Update the species' records, and set the adjusted fitness."""
    members, status = population.current.members, population.status
    species = population.species[: status[0].n_species]
    find_champions(members, species, status)
    record_fitness(members, species)
    record_progress(members, species, status)
    adjust_fitness(population.current, species, settings, generation)
