"""Upgrade a network of format 2, which had no limits or intervals, and grew no rules."""

import numpy as np

from skevo.storage.state import State


def upgrade(state: State) -> State:
    """Let the model predict as it did, and continue as it would have."""
    fitted = state["fitted"]
    model = fitted["model"] | {"limits": np.array([-np.inf, np.inf]), "calibration": None}
    parameters = state["parameters"] | {"max_rules": 0}
    return state | {"parameters": parameters, "fitted": fitted | {"model": model}}
