"""What happens to a species, and to a whole population, that has stopped improving."""

from skevo.kernels.jit import helper
from skevo.neat.population import Records

_SPECIES_PATIENCE = 15
_STAGNANT_SHARE = 0.01
_POPULATION_PATIENCE = 50


@helper
def record_progress(members: Records, species: Records, status: Records) -> None:
    """Count the generations since each living species, and the population, last improved."""
    for position in range(len(species)):
        kind = species[position]
        loss = members[kind.champion].loss
        kind.stale = 0 if loss < kind.best_loss else kind.stale + 1
        kind.best_loss = min(kind.best_loss, loss)
    state = status[0]
    loss = members[state.best].loss
    state.stale = 0 if loss < state.best_loss else state.stale + 1
    state.best_loss = min(state.best_loss, loss)


@helper
def share_factor(stale: int, holds_best: bool) -> float:
    return _STAGNANT_SHARE if stale >= _SPECIES_PATIENCE and not holds_best else 1.0


@helper
def needs_wipe(stale: int) -> bool:
    return stale >= _POPULATION_PATIENCE
