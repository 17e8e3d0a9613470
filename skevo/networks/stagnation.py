"""Stagnation: what happens to a species, and to a whole population, that has stopped improving."""

from skevo.kernels.jit import helper
from skevo.networks.population import Records

# A species that has not improved for this many generations is penalised, as in the niching paper.
_SPECIES_PATIENCE = 15
# The penalty leaves it this much of its share of offspring. The paper gives no figure.
_STAGNANT_SHARE = 0.01
# After this many generations without a new best, the niching paper wipes the population out.
POPULATION_PATIENCE = 50


@helper
def record_progress(groups: Records, individuals: Records) -> None:
    """Count the generations since each group, a species or the population, last improved."""
    for group in groups:
        fitness = individuals[group.champion].fitness
        group.stale = 0 if fitness > group.best_fitness else group.stale + 1
        group.best_fitness = max(group.best_fitness, fitness)


@helper
def share_factor(stale: int, holds_champion: bool) -> float:
    """Return what a species keeps of its share. That of the population's champion keeps all."""
    return _STAGNANT_SHARE if stale >= _SPECIES_PATIENCE and not holds_champion else 1.0
