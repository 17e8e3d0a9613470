"""Upgrade a network of format 1, and its populations."""

from skevo.storage.state import State


def upgrade(model: State, run: State, texts: list[str]) -> tuple[State, State, State]:
    """Give the model, the records and the population. `texts` names the features by position."""
    raise NotImplementedError
