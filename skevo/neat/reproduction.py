"""Share the next generation's places among the species, and fill them."""

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, restart, uniform
from skevo.neat.genome import cross
from skevo.neat.mutation import mutate
from skevo.neat.population import Genomes, Population, Records, genome_of
from skevo.neat.settings import Settings
from skevo.neat.stagnation import needs_wipe, share_factor
from skevo.neat.workspace import Workspace

_COPY_PROBABILITY = 0.25
# A species with more members than this keeps its champion unchanged.
_SMALL_SPECIES = 5


@kernel
def reproduce(population: Population, settings: Settings, workspace: Workspace, key: int) -> None:
    """Fill the current generation with the children of the parents."""
    children, parents, species, status = population
    state, stream = status[0], workspace.stream
    restart(stream, key, 0)
    if needs_wipe(state.stale):
        _wipe(population, settings, stream, key)
        return
    allot_offspring(parents.members, species[: state.n_species], state.best)
    child = 0
    for position in range(state.n_species):
        kind = species[position]
        wheel = workspace.wheel[: fill_wheel(workspace.wheel, parents.members, position)]
        keeps_champion = kind.n_members > _SMALL_SPECIES or kind.champion == state.best
        for birth in range(kind.offspring):
            if birth == 0 and keeps_champion:
                _copy(parents, kind.champion, children, child)
            else:
                _mate(parents, wheel, children, child, stream)
                _vary(children, child, settings, stream, key)
            child += 1


@helper
def _wipe(population: Population, settings: Settings, stream: Stream, key: int) -> None:
    """Drop every species, and start again from the best genome and its mutants."""
    state = population.status[0]
    state.n_species = state.stale = 0
    for child in range(len(population.current.members)):
        _copy(population.parents, state.best, population.current, child)
        if child > 0:
            _vary(population.current, child, settings, stream, key)


@helper
def allot_offspring(members: Records, species: Records, best: int) -> None:
    """Give each living species its share of the places, rounded by largest remainder."""
    elite = species[members[best].species]
    _sum_shares(members, species, best)
    whole = 0.0
    for position in range(len(species)):
        whole += species[position].share
    free = len(members)
    for position in range(len(species)):
        kind = species[position]
        quota = len(members) * (kind.share / whole if whole > 0 else 1 / len(species))
        kind.offspring = int(quota)
        kind.share = quota - kind.offspring
        free -= kind.offspring
    for _ in range(free):
        neediest = species[0]
        for position in range(len(species)):
            neediest = species[position] if species[position].share > neediest.share else neediest
        neediest.offspring += 1
        neediest.share -= 1
    if elite.offspring == 0:
        richest = elite
        for position in range(len(species)):
            kind = species[position]
            richest = kind if kind.offspring > richest.offspring else richest
        richest.offspring -= 1
        elite.offspring += 1


@helper
def _sum_shares(members: Records, species: Records, best: int) -> None:
    for position in range(len(species)):
        species[position].share = 0.0
    for index in range(len(members)):
        kind = species[members[index].species]
        factor = share_factor(kind.stale, members[index].species == members[best].species)
        kind.share += factor * members[index].adjusted


@helper
def fill_wheel(wheel: Records, members: Records, kind: int) -> int:
    """List the members of a species, with a running sum of adjusted fitness, and count them."""
    count, reach = 0, 0.0
    for index in range(len(members)):
        if members[index].species == kind:
            reach += members[index].adjusted
            wheel[count].member, wheel[count].reach = index, reach
            count += 1
    return count


@helper
def spin(wheel: Records, stream: Stream) -> int:
    """Draw a member in proportion to its adjusted fitness."""
    low, high = 0, len(wheel) - 1
    point = uniform(stream) * wheel[high].reach
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if wheel[middle].reach <= point else (low, middle)
    return wheel[low].member


@helper
def _mate(parents: Genomes, wheel: Records, children: Genomes, child: int, stream: Stream) -> None:
    fitter, other = spin(wheel, stream), spin(wheel, stream)
    crosses = uniform(stream) >= _COPY_PROBABILITY
    if crosses and parents.members[other].loss < parents.members[fitter].loss:
        fitter, other = other, fitter
    _copy(parents, fitter, children, child)
    if crosses:
        cross(genome_of(children, child), genome_of(parents, other), stream)


@helper
def _copy(parents: Genomes, parent: int, children: Genomes, child: int) -> None:
    genome, genes = genome_of(parents, parent), children.genes[child]
    for position in range(len(genome)):
        genes[position] = genome[position]
    children.members[child].n_genes = len(genome)
    children.members[child].grows = False


@helper
def _vary(children: Genomes, child: int, settings: Settings, stream: Stream, key: int) -> None:
    member = children.members[child]
    member.n_genes = mutate(children.genes[child], member.n_genes, settings, stream, key)
    member.grows = settings.n_candidates > 0 and uniform(stream) < settings.add_node_probability
