"""All that one fit leaves behind. An estimator swaps it in whole, so it is never half fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skevo.base.protocols import Model
from skevo.storage.packing import unpack
from skevo.storage.state import State, read, read_integer, read_real, read_state, read_text, require
from skevo.tables.table import Table


@dataclass(frozen=True, eq=False)
class Fitted:
    table: Table
    model: Model
    target_mean: float  # This is predicted where the model is undefined.
    history: pd.DataFrame
    records: dict[str, pd.DataFrame]
    n_evaluations: int
    stop_reason: str
    seed: int
    packed_population: Callable[[], State]

    @property
    def population(self) -> State:
        """What a warm start goes on from. The engine checks it before any kernel sees it."""
        return unpack(self.packed_population())

    def to_state(self) -> State:
        return {
            "table": self.table.to_state(),
            "model": self.model.to_state(self.table.texts),
            "target_mean": self.target_mean,
            "history": _frame_to_state(self.history),
            "records": {name: _frame_to_state(frame) for name, frame in self.records.items()},
            "n_evaluations": self.n_evaluations,
            "stop_reason": self.stop_reason,
            "seed": self.seed,
            "population": self.packed_population(),
        }

    @classmethod
    def from_state(cls, state: State, read_model: Callable[[State, Sequence[str]], Model]) -> Self:
        table = Table.from_state(read_state(state, "table"))
        history, records = _read_frame(state, "history"), read_state(state, "records")
        require("best_loss" in history and len(history), "the history has no best loss")
        population = read_state(state, "population")
        return cls(
            table,
            read_model(read_state(state, "model"), table.texts),
            read_real(state, "target_mean"),
            history,
            {name: _read_frame(records, name) for name in records},
            read_integer(state, "n_evaluations"),
            read_text(state, "stop_reason"),
            read_integer(state, "seed"),
            lambda: population,
        )


def _frame_to_state(frame: pd.DataFrame) -> State:
    return {str(name): column.to_numpy() for name, column in frame.items()}


def _read_frame(state: State, key: str) -> pd.DataFrame:
    columns = read_state(state, key)
    shapes = {read(columns, name, np.ndarray).shape for name in columns}
    require(len(shapes) == 1 and len(shapes.pop()) == 1, f"{key!r} is not a table")
    return pd.DataFrame(columns)
