"""The settings of a fit, in the plain numbers that kernels can read."""

from typing import NamedTuple

from skevo.networks.settings import NEATSettings

# This stands for a limit of None, since a field must have the same type in every fit.
UNLIMITED = 2**62


class FitSettings(NamedTuple):
    """A field without a comment is the estimator's parameter of that name."""

    evolution: NEATSettings  # Each member's population evolves under these.
    n_candidates: int
    training_steps: int
    regularization: float
    n_members: int  # This is the size of the ensemble, the estimator's `n_runs`.
    validation_fraction: float
    max_samples: int
    patience: int
    max_rules: int
    # This is the prior's precision for links from features to the output, once ridge has found it.
    linear_penalty: float = 0.0

    @property
    def is_guided(self) -> bool:
        """Whether more than chance improves the genomes. If not, the algorithm is the paper's."""
        return bool(self.n_candidates or self.training_steps)
