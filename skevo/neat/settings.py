"""The estimator's parameters, once they are checked."""

from typing import NamedTuple


class Settings(NamedTuple):
    """What kernels read: plain numbers, of one fixed type each."""

    n_inputs: int  # the bias and the features
    max_nodes: int
    # Whether the data guides weights or growth. If not, the networks are the paper's.
    guided: bool
    niching: int  # a position in `niching.RULES`
    rank_criteria: int  # a bit for each position in `niching.CRITERIA`
    hybrid_switch: int  # the generation in which the hybrid rule turns from rank to topology
    compatibility_threshold: float
    target_species: int  # 0 keeps the threshold fixed
    add_node_probability: float
    add_link_probability: float
    prune_probability: float
    activations: int  # a bit for each position in `activations.ACTIVATIONS`
    n_candidates: int
    training_steps: int
    regularization: float
    linear_penalty: float = 0.0  # on links from features to the output; learned from the rows


class Plan(NamedTuple):
    """The parameters that no kernel reads."""

    population_size: int
    n_runs: int
    validation_fraction: float
    max_samples: int | None
    patience: int | None
