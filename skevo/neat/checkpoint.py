"""Populations as plain state, for `warm_start`. What is read back is checked for the kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import State
from skevo.neat.activations import ACTIVATIONS
from skevo.neat.genome import GENE, OUTPUT, Genes, capacity, source_id, target_id
from skevo.neat.population import MEMBER, SPECIES, STATUS, Population, Records, genome_of
from skevo.neat.settings import Settings
from skevo.storage.state import read_array, read_state, require

# The slots follow from these.
_STORED_OF_A_GENE = ("innovation", "weight", "activation", "enabled")


def genomes_to_state(genomes: Sequence[Genes]) -> State:
    fields = {name: np.concatenate([g[name] for g in genomes]) for name in _STORED_OF_A_GENE}
    return {"sizes": np.array([len(genome) for genome in genomes], np.int64), **fields}


def genomes_from_state(state: State, settings: Settings) -> list[Genes]:
    sizes = read_array(state, "sizes", np.int64, [None])
    n_genes = len(read_array(state, "weight", np.float32, [None]))
    require(((sizes > 0) & (sizes <= n_genes)).all(), "a genome has an impossible size")
    require(0 < sizes.sum() == n_genes, "the genomes' sizes do not add up")
    genes = np.zeros(n_genes, GENE)
    for name in _STORED_OF_A_GENE:
        genes[name] = read_array(state, name, GENE[name], [n_genes])
    require(np.isfinite(genes["weight"]).all(), "a weight is not finite")
    require((genes["activation"] < len(ACTIVATIONS)).all(), "an activation is unknown")
    genomes = np.split(genes, np.cumsum(sizes)[:-1])
    for genome in genomes:
        _number_slots(genome, settings)
    return genomes


def _number_slots(genome: Genes, settings: Settings) -> None:
    numbers, n_inputs = genome["innovation"], settings.n_inputs
    sources, targets = source_id(numbers), target_id(numbers)
    nodes = np.union1d(np.arange(n_inputs), targets)
    is_sorted = (numbers[1:] > numbers[:-1]).all() and targets[-1] == OUTPUT
    is_linked = (sources < targets).all() and np.isin(sources, nodes).all()
    require(is_sorted and is_linked and targets[0] >= n_inputs, "a genome is no network")
    too_long = len(genome) > capacity(n_inputs, settings.max_nodes)
    if too_long or len(nodes) - n_inputs - 1 > settings.max_nodes:
        raise ValueError("max_nodes is too low for the genomes that this warm start continues.")
    genome["source"], genome["target"] = np.searchsorted(nodes, [sources, targets])


def population_to_state(population: Population) -> State:
    current, status = population.current, population.status
    return {
        "genomes": genomes_to_state([genome_of(current, i) for i in range(len(current.members))]),
        "members": _records_to_state(current.members),
        "species": _records_to_state(population.species[: status[0].n_species]),
        "status": _records_to_state(status),
    }


def restore_population(
    population: Population, state: State, settings: Settings, same_rows: bool
) -> None:
    """Fill an empty population. On other rows than before, its best losses no longer count."""
    genomes = genomes_from_state(read_state(state, "genomes"), settings)
    size = len(population.current.members)
    if len(genomes) != size:
        raise ValueError("population_size cannot change in a warm start.")
    status = _records_from_state(read_state(state, "status"), STATUS, 1)
    members = _records_from_state(read_state(state, "members"), MEMBER, size)
    species = _records_from_state(read_state(state, "species"), SPECIES, status[0].n_species)
    _check_species(members, species, status)
    if not same_rows:
        species["best_loss"] = status["best_loss"] = np.inf
    members["n_genes"] = [len(genome) for genome in genomes]
    for row, genome in zip(population.current.genes, genomes, strict=True):
        row[: len(genome)] = genome
    population.current.members[:], population.status[:] = members, status
    population.species[: len(species)] = species


def _check_species(members: Records, species: Records, status: Records) -> None:
    kinds, places = members["species"], np.append(species["champion"], status["best"])
    require(((places >= 0) & (places < len(members))).all(), "a champion does not exist")
    require(((kinds >= 0) & (kinds < len(species))).all(), "a species does not exist")
    require((kinds[species["champion"]] == np.arange(len(species))).all(), "a champion is astray")
    is_usable = (members["adjusted"] >= 0) & (members["adjusted"] <= len(members))
    require(is_usable.all(), "an adjusted fitness is impossible")


def _records_to_state(records: Records) -> State:
    return {name: records[name].copy() for name in records.dtype.names or ()}


def _records_from_state(state: State, dtype: np.dtype[Any], length: int) -> Records:
    fields = {name: read_array(state, name, dtype[name], [length]) for name in dtype.names or ()}
    records = np.zeros(length, dtype)
    for name, values in fields.items():
        records[name] = values
    return records


def read_census(state: State) -> NDArray[np.int32]:
    """A row for each species in each generation: generation, run, label and size."""
    return read_array(state, "census", np.int32, [None, 4])
