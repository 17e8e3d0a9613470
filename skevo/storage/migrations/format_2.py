"""Upgrade format 2 to format 3, whose formulas come with functions, constants and intervals."""

from skevo.storage.migrations import format_2_networks
from skevo.storage.state import State


def upgrade(state: State, defaults: State) -> State:
    if (fitted := state["fitted"]) is None:
        return state
    model = fitted["model"]
    if "activation_names" in model:
        return format_2_networks.upgrade(state)
    if "front" in model:
        front = [entry | {"constants": None, "calibration": None} for entry in model["front"]]
        fitted = fitted | {"model": model | {"front": front, "functions": []}}
    return state | {"fitted": fitted}
