"""All that one fit leaves behind. An estimator swaps it in whole, so it is never half fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from skevo.base.protocols import Model
from skevo.exports.predictor import Predictor
from skevo.formulas.formula import Formula, variable
from skevo.kernels.arrays import Doubles
from skevo.storage.packing import unpack
from skevo.storage.state import (
    State,
    read,
    read_integer,
    read_list,
    read_real,
    read_state,
    read_text,
    require,
)
from skevo.tables.frames import Frame
from skevo.tables.labels import Classes
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

ModelReader = Callable[[State, Sequence[str]], Model]


class Task(NamedTuple):
    """What one output is to learn."""

    table: Table
    rows: TrainingRows
    fallback: float  # This is the output on a row where the model is undefined.


@dataclass(frozen=True, eq=False)
class Fitted:
    """One output: a model, with the table that it reads and the run that made it."""

    table: Table
    model: Model
    fallback: float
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

    @property
    def effects(self) -> dict[str, pd.Series]:
        features = [self.table.features[index] for index in self.model.features]
        return {
            each.subject: pd.Series(each.arguments[0], name=each.text).rename_axis(each.subject)
            for each in features
            if each.is_effect
        }

    def to_state(self) -> State:
        return {
            "table": self.table.to_state(),
            "model": self.model.to_state(self.table.texts),
            "target_mean": self.fallback,
            "history": _frame_to_state(self.history),
            "records": {name: _frame_to_state(frame) for name, frame in self.records.items()},
            "n_evaluations": self.n_evaluations,
            "stop_reason": self.stop_reason,
            "seed": self.seed,
            "population": self.packed_population(),
        }

    @classmethod
    def from_state(cls, state: State, read_model: ModelReader) -> Self:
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


@dataclass(frozen=True, eq=False)
class Fit:
    """A regressor has one output, and a classifier one for each class but the last in order."""

    outputs: tuple[Fitted, ...]
    classes: Classes | None = None

    @property
    def seed(self) -> int:
        return self.outputs[0].seed

    @property
    def fallbacks(self) -> tuple[float, ...]:
        return tuple(each.fallback for each in self.outputs)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The mean of the outputs' histories, in which one that has stopped stands still.

        Losses add up instead, each for the share of the rows that its model was fitted to.
        """
        if len(self.outputs) == 1:
            return self.outputs[0].history
        index = max((each.history.index for each in self.outputs), key=len)
        histories = [each.history.reindex(index, method="ffill") for each in self.outputs]
        shares = np.cumprod([1, *expit(-np.array(self.fallbacks[:-1]))])
        by_generation = pd.concat(histories).groupby(level=0)
        merged = by_generation.mean()
        for name in merged.columns[merged.columns.str.endswith("loss")]:
            merged[name] = shares @ np.array([each[name] for each in histories])
        return merged.assign(generation=index, n_evaluations=by_generation["n_evaluations"].sum())

    @cached_property
    def table(self) -> Table:
        """One table with the features of all outputs, which differ only in their effects."""
        features = [feature for each in self.outputs for feature in each.table.features]
        return replace(self.outputs[0].table, features=features)

    @np.errstate(all="ignore")
    def predict(self, frame: Frame) -> Doubles:
        """Give a row for each output, whose values need not be finite."""
        (features, places), start = self._inputs, 0
        outputs = np.empty((len(self.outputs), frame.n_rows))
        for inputs in self.table.blocks(frame, features):
            for values, each, own in zip(outputs, self.outputs, places, strict=True):
                own_inputs = inputs if len(places) == 1 else inputs[own]
                values[start : start + inputs.shape[1]] = each.model.predict(own_inputs)
            start += inputs.shape[1]
        return outputs

    @property
    def predictor(self) -> Predictor:
        """The steps of all models in one list, in which the outputs come last."""
        features, places = self._inputs
        steps: list[Formula] = []
        outputs = []
        for each, own in zip(self.outputs, places, strict=True):
            own_steps, first = each.model.steps, len(features) + len(steps)
            if len(self.outputs) > 1:
                variables = list(map(variable, [*own, *range(first, first + len(own_steps))]))
                own_steps = [step.substitute(variables) for step in own_steps]
            steps += own_steps[:-1]
            outputs.append(own_steps[-1])
        return Predictor(steps + outputs, features, self.table, self.fallbacks, *self.classes or ())

    @cached_property
    def _inputs(self) -> tuple[list[int], list[list[int]]]:
        """List the distinct features that are read, and each model's places in that list."""
        distinct: dict[tuple[str, int], tuple[int, int]] = {}
        places: list[list[int]] = [[] for _ in self.outputs]
        first = 0
        for number, each in enumerate(self.outputs):
            for index in each.model.features:
                is_own = each.table.features[index].is_effect
                key = each.table.texts[index], number * is_own
                places[number].append(distinct.setdefault(key, (len(distinct), first + index))[0])
            first += len(each.table.features)
        return [index for _, index in distinct.values()], places

    def to_state(self) -> State:
        if self.classes is None:
            return self.outputs[0].to_state()
        outputs = [each.to_state() for each in self.outputs]
        return {"classes": self.classes.to_state(), "outputs": outputs}

    @classmethod
    def from_state(cls, state: State, read_model: ModelReader) -> Self:
        if "classes" not in state:
            return cls((Fitted.from_state(state, read_model),))
        classes = Classes.from_state(read_state(state, "classes"))
        outputs = [Fitted.from_state(o, read_model) for o in read_list(state, "outputs", dict)]
        require(len(outputs) == len(classes.order) - 1, "an output is missing")
        require(all(o.table.columns == outputs[0].table.columns for o in outputs), "tables differ")
        return cls(tuple(outputs), classes)


def _frame_to_state(frame: pd.DataFrame) -> State:
    return {str(name): column.to_numpy() for name, column in frame.items()}


def _read_frame(state: State, key: str) -> pd.DataFrame:
    columns = read_state(state, key)
    shapes = {read(columns, name, np.ndarray).shape for name in columns}
    require(len(shapes) == 1 and len(shapes.pop()) == 1, f"{key!r} is not a table")
    return pd.DataFrame(columns)
