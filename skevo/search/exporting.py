"""Hand a network's wiring to the exports. They load scikit-learn, so import this on demand."""

from skevo.checks.parameters import check_choice, check_integer
from skevo.exports.predictor import Predictor
from skevo.exports.source import source
from skevo.networks.wiring import Wiring
from skevo.tables.features import Feature
from skevo.tables.table import Column, Table


def table_of(names: list[str]) -> Table:
    """The exports read a model's inputs off a table, here one of plain numbers."""
    features = [Feature("number", name, (0.0,)) for name in names]
    columns = [Column(name, "numbers") for name in names]
    return Table(columns, Column("y", "numbers"), features, labels=None, named=False)


def output_source(
    wiring: Wiring, inputs: list[str], n_outputs: int, output: int | None, language: str
) -> str:
    """Write a function that gives one of the outputs."""
    check_choice("language", language, ("python", "c"))
    output = 0 if output is None and n_outputs == 1 else output
    output = check_integer("output", output, 0, n_outputs - 1)
    steps = wiring.steps(len(inputs))
    steps = [*steps[:-n_outputs], steps[output - n_outputs]]
    return source(Predictor(steps, range(len(inputs)), table_of(inputs), (0.0,)), language)
