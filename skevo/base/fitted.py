"""All that one fit leaves behind. An estimator swaps it in whole, so it is never half fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skevo.base.protocols import Model, State
from skevo.storage.state import read, read_integer, read_real, read_state, read_text, require
from skevo.tables.table import Table

# The version of the state that saved files and pickles hold.
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Fitted:
    table: Table
    model: Model
    target_mean: float  # predicted where the model is undefined
    history: pd.DataFrame
    n_evaluations: int
    stop_reason: str
    seed: int
    run: State  # for `warm_start`; the algorithm checks it when it resumes

    def to_state(self) -> State:
        return {
            "table": self.table.to_state(),
            "model": self.model.to_state(),
            "target_mean": self.target_mean,
            "history": {name: column.to_numpy() for name, column in self.history.items()},
            "n_evaluations": self.n_evaluations,
            "stop_reason": self.stop_reason,
            "seed": self.seed,
            "run": self.run,
        }

    @classmethod
    def from_state(cls, state: State, read_model: Callable[[State, int], Model]) -> Self:
        table = Table.from_state(read_state(state, "table"))
        return cls(
            table,
            read_model(read_state(state, "model"), len(table.features)),
            read_real(state, "target_mean"),
            _read_history(read_state(state, "history")),
            read_integer(state, "n_evaluations"),
            read_text(state, "stop_reason"),
            read_integer(state, "seed"),
            read_state(state, "run"),
        )


def check_version(state: State) -> None:
    """Refuse state in a format that this release does not know."""
    version = read_integer(state, "version", 1)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model is stored in format version {version}, by a newer skevo; this one reads "
            f"up to version {FORMAT_VERSION}. Upgrade skevo."
        )


def _read_history(state: State) -> pd.DataFrame:
    shape = (read(state, "best_loss", np.ndarray).size,)
    for name in state:
        require(read(state, name, np.ndarray).shape == shape, "the history is not a table")
    return pd.DataFrame(state)
