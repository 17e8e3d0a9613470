"""Upgrade a network of format 2, which had no limits, link or intervals, and grew no rules."""

import numpy as np

from skevo.storage.state import State


def upgrade(state: State) -> State:
    """Let the model predict as it did, and continue as it would have."""
    fitted = state["fitted"]
    added = {"limits": np.array([-np.inf, np.inf]), "is_logged": False, "calibration": None}
    model = fitted["model"] | added
    parameters = state["parameters"] | {"max_rules": 0}
    return state | {"parameters": parameters, "fitted": fitted | {"model": model}}
