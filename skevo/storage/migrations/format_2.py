"""Upgrade format 2 to format 3, whose formulas come with their functions and their constants."""

from skevo.storage.state import State


def upgrade(state: State, defaults: State) -> State:
    if (fitted := state["fitted"]) is None:
        return state
    model = fitted["model"]
    if "front" in model:
        front = [entry | {"constants": None} for entry in model["front"]]
        fitted = fitted | {"model": model | {"front": front, "functions": []}}
    return state | {"fitted": fitted}
