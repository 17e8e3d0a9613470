"""The one record of NEAT's settings, in the plain numbers that kernels can read."""

from typing import NamedTuple

from skevo.kernels.jit import inlined

# This stands for a limit of None, since a field must have the same type in every fit.
UNLIMITED = 2**62


class NEATSettings(NamedTuple):
    """A field without a comment is the estimator's parameter of that name."""

    n_inputs: int  # The bias counts as an input.
    population_size: int
    max_nodes: int
    activations: int  # Each allowed position in `ACTIVATIONS` has its bit set.
    niching: int  # This is a position in `niching.RULES`.
    rank_criteria: int  # Each chosen position in `niching.CRITERIA` has its bit set.
    hybrid_switch: int  # The hybrid rule turns from rank to topology in this generation.
    compatibility_threshold: float
    target_species: int  # With 0, the threshold stays fixed.
    add_node_probability: float
    add_link_probability: float
    prune_probability: float
    n_outputs: int = 1
    splits_links: bool = True  # If not, the caller adds the nodes.
    mutates_weights: bool = True  # If not, the caller trains the weights.
    # Guided genomes are selected by place, as they differ little in fitness, or in units unknown.
    # Each gets this fraction of the next better one's. It was chosen on the development tables.
    place_decay: float = 0.5

    # Only `learning` reads the rest.
    n_candidates: int = 0
    training_steps: int = 0
    regularization: float = 0.0
    n_members: int = 1  # This is the size of the ensemble, the estimator's `n_runs`.
    validation_fraction: float = 0.0
    max_samples: int = UNLIMITED
    patience: int = UNLIMITED
    max_rules: int = 0
    # This is the prior's precision for links from features to the output, as ridge finds it.
    linear_penalty: float = 0.0


@inlined
def is_guided(settings: NEATSettings) -> bool:
    """Tell whether more than chance improves the genomes. If not, the algorithm is the paper's."""
    return not (settings.splits_links and settings.mutates_weights)
