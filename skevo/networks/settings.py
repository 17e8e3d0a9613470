"""The settings of NEAT's evolution, in the plain numbers that kernels can read."""

from typing import NamedTuple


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
    selects_by_place: bool = False  # This suits fitness that differs little, or in units unknown.
    # Each then gets this share of the next better one's, as chosen on the development tables.
    place_decay: float = 0.5
