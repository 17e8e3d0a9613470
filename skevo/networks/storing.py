"""Populations as plain data, for a warm start. What is read back is checked for the kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.networks.activations import NAMES
from skevo.networks.genome import (
    GENE,
    OUTPUT,
    Genes,
    first_output,
    innovation,
    source_id,
    target_id,
)
from skevo.networks.population import Population, genome_of, has_room_for, new_population
from skevo.networks.settings import NEATSettings
from skevo.networks.species import find_champions
from skevo.storage.state import State, read, read_array, read_integer, read_list, read_real, require

# The other fields of a species follow from these and from its individuals.
_SPECIES_COUNTS = ("label", "age", "stale")
_SPECIES_FIGURES = ("best_fitness", "mean_fitness", "growth")


def population_to_state(population: Population, extra: Genes) -> State:
    """Describe a population, along with one more genome that the caller wants kept."""
    individuals, living = population.current.individuals, population.living_species
    genomes = [genome_of(population.current, index) for index in range(len(individuals))]
    status = population.status[0]
    return {
        "genomes": genomes_to_state([*genomes, extra]),
        "fitness": individuals["fitness"].copy(),
        "species_of": living["label"][individuals["species"]],
        "species": {name: living[name].copy() for name in _SPECIES_COUNTS + _SPECIES_FIGURES},
        "n_labels": int(status.n_labels),
        "stale": int(status.stale),
        "best_fitness": float(status.best_fitness),
    }


def population_from_state(state: State, settings: NEATSettings) -> tuple[Population, Genes]:
    """Read back what `population_to_state` was given."""
    *genomes, extra = genomes_from_state(read(state, "genomes", dict), settings.n_inputs)
    if not all(has_room_for(genome, settings) for genome in (*genomes, extra)):
        raise ValueError("max_nodes is too low for the genomes that this warm start continues.")
    if len(genomes) != settings.population_size:
        raise ValueError("population_size cannot change in a warm start.")
    population = new_population(settings)
    (genes, individuals), status = population.current, population.status[0]
    for row, genome in zip(genes, genomes, strict=True):
        row[: len(genome)] = genome
    individuals["n_genes"] = [len(genome) for genome in genomes]
    individuals["fitness"] = _read_figures(state, "fitness", len(genomes))
    labels, individuals["species"], sizes = np.unique(
        read_counts(state, "species_of", len(genomes)), return_inverse=True, return_counts=True
    )
    status.n_species, status.stale = len(labels), read_integer(state, "stale", 0, OUTPUT)
    status.n_labels = read_integer(state, "n_labels", int(labels[-1]) + 1, OUTPUT)
    status.best_fitness = read_real(state, "best_fitness", 0)
    living, species = population.living_species, read(state, "species", dict)
    for name in _SPECIES_COUNTS + _SPECIES_FIGURES:
        reader = read_counts if name in _SPECIES_COUNTS else _read_figures
        living[name] = reader(species, name, len(labels))
    require((living["label"] == labels).all(), "the species are not those of the individuals")
    living["n_individuals"] = sizes
    find_champions(population)
    return population, extra


def compact(counts: Any) -> NDArray[Any]:
    """Put whole numbers of 0 or more into the smallest type that holds them."""
    return np.array(counts, np.min_scalar_type(np.max(counts, initial=0)))


def read_counts(state: State, key: str, length: int | None = None) -> NDArray[np.int64]:
    """Read whole numbers from 0 to the highest node id, whatever type they were stored in."""
    dtype = read(state, key, np.ndarray).dtype
    counts = read_array(state, key, dtype, [length])
    require(dtype.kind in "iu" and ((counts >= 0) & (counts <= OUTPUT)).all(), f"{key!r} is wrong")
    return counts.astype(np.int64)


def read_activations(state: State, length: int) -> NDArray[np.int64]:
    """Read activations by their stored names, and return their present positions in `NAMES`."""
    names = read_list(state, "activation_names", str)
    codes = read_counts(state, "activation", length)
    positions = np.array([NAMES.index(name) if name in NAMES else -1 for name in names], np.int64)
    require(
        (codes < len(names)).all() and (positions[codes] >= 0).all(), "an activation is unknown"
    )
    return positions[codes]


def activations_to_state(activations: NDArray[Any]) -> State:
    """Store positions in a list of names, along with that list."""
    return {"activation_names": list(NAMES), "activation": compact(activations)}


def _read_figures(state: State, key: str, length: int) -> NDArray[np.float64]:
    figures = read_array(state, key, float, [length])
    require(((figures >= 0) & (figures < 1e300)).all(), f"{key!r} is out of range")
    return figures


def genomes_to_state(genomes: Sequence[Genes]) -> State:
    """List the links of one genome after another, by the ids of their nodes."""
    genes = np.concatenate(genomes)
    return {
        "sizes": compact([len(genome) for genome in genomes]),
        "source": compact(source_id(genes["innovation"])),
        "target": compact(target_id(genes["innovation"])),
        "weight": genes["weight"].copy(),
        "enabled": genes["enabled"].copy(),
        **activations_to_state(genes["activation"]),
    }


def genomes_from_state(state: State, n_inputs: int, n_outputs: int = 1) -> list[Genes]:
    """Read back what `genomes_to_state` was given. The bias counts as an input."""
    sizes = read_counts(state, "sizes")
    weights = read_array(state, "weight", np.float32, [int(sizes.sum())])
    require(len(sizes) and sizes.all(), "a genome is empty")
    require(np.isfinite(weights).all(), "a weight is not finite")
    genes = np.zeros(len(weights), GENE)
    ids = (read_counts(state, end, len(genes)) for end in ("source", "target"))
    genes["innovation"], genes["activation"] = innovation(*ids), read_activations(state, len(genes))
    genes["weight"], genes["enabled"] = weights, read_array(state, "enabled", bool, [len(genes)])
    genomes = np.split(genes, np.cumsum(sizes)[:-1])
    return [_with_slots(genome, n_inputs, n_outputs) for genome in genomes]


def _with_slots(genome: Genes, n_inputs: int, n_outputs: int) -> Genes:
    numbers, lowest_output = genome["innovation"], first_output(n_outputs)
    sources, targets = source_id(numbers), target_id(numbers)
    nodes = np.union1d(np.arange(n_inputs), targets)
    is_sorted = (numbers[1:] > numbers[:-1]).all() and targets[0] >= n_inputs
    is_linked = (sources < targets.clip(max=lowest_output)).all() and np.isin(sources, nodes).all()
    has_outputs = (nodes >= lowest_output).sum() == n_outputs
    require(is_sorted and is_linked and has_outputs, "a genome is no network")
    genome["source"], genome["target"] = np.searchsorted(nodes, [sources, targets])
    return genome
