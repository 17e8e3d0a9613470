"""Hand a network's wiring to the exports. They load scikit-learn, so import this on demand."""

from skevo.checks.parameters import check_choice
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


def wiring_source(wiring: Wiring, inputs: list[str], n_outputs: int, language: str) -> str:
    check_choice("language", language, ("python", "c"))
    steps, fallbacks = wiring.steps(len(inputs)), (0.0,) * n_outputs
    return source(Predictor(steps, range(len(inputs)), table_of(inputs), fallbacks), language)
