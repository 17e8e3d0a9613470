"""Which observations each ensemble member may train on, and which are out of its bag.

That is a function of the observation's key alone. So no other row, no weight and no warm start can
move an observation from a member's bag to the rows that validate it.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.random import derive_key
from skevo.neat.data.samples import Keys, hashed
from skevo.storage.state import State, read_array, read_real

# So many members split the observations among them, as the folds of a cross-validation do. At the
# default fraction, a quarter, every observation is then left out equally often.
_FOLDS = 4
# With fewer observations than this, leaving some out costs more than it tells. It is a rule of
# thumb, by which a member leaves out two or three at the least.
_FEWEST_TO_VALIDATE = 10


@dataclass(frozen=True, eq=False)
class Bagging:
    seed: int
    fraction: float = 1.0  # Each member leaves out this share of the observations.
    # These keys come from a table that was too small to leave any out.
    in_every_bag: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))

    def for_fit(self, keys: Keys, fraction: float, n_members: int) -> Self:
        """Go on to a fit of these observations. The fraction can fall, but never rise again."""
        bagging = replace(self, fraction=min(self.fraction, fraction))
        fills_a_bag = not bagging.out_of_bag(keys, n_members).all(axis=1).any()
        if len(keys) >= _FEWEST_TO_VALIDATE and fills_a_bag:
            return bagging
        return replace(bagging, in_every_bag=np.union1d(self.in_every_bag, keys))

    def out_of_bag(self, keys: Keys, n_members: int) -> NDArray[np.bool_]:
        """Tell for each (member, observation) whether the member must not train on it."""
        is_out = np.empty((n_members, len(keys)), bool)
        for member in range(n_members):
            split, fold = divmod(member, _FOLDS)
            if fold == 0:
                places = hashed(keys ^ np.uint64(derive_key(self.seed, "bag", split)))
            # The sum wraps around, so each fold gets another arc of a circle.
            is_out[member] = places + np.uint64(2**64 * fold // _FOLDS) < int(self.fraction * 2**64)
        return is_out & ~np.isin(keys, self.in_every_bag)

    def to_state(self) -> State:
        return {"fraction": self.fraction, "in_every_bag": self.in_every_bag}

    @classmethod
    def from_state(cls, state: State, seed: int) -> Self:
        keys = read_array(state, "in_every_bag", np.uint64, [None])
        return cls(seed, read_real(state, "fraction", 0, 1), keys)
