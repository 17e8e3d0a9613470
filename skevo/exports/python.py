"""Write a fitted model as Python source that needs only NumPy.

Names and categories enter the source only through `repr`, so they stay text whatever they hold.
"""

import inspect
import re
from collections.abc import Sequence
from textwrap import indent
from typing import Any

from skevo.formulas.evaluation import to_statements
from skevo.formulas.formula import Formula
from skevo.tables import encoders
from skevo.tables.features import Feature
from skevo.tables.table import BLOCK_ROWS, Table

_PREDICT = '''\
{imports}import numpy as np


def predict(X):
    """Predict from a data frame, a dict of columns or a 2-D array."""
    features = [
{features}    ]
    y = np.empty(len(next(iter(X.values()))) if isinstance(X, dict) else len(X))
    with np.errstate(all="ignore"):
        for start in range(0, len(y), {block}):
            rows = slice(start, start + {block})
            y[rows] = model(*(values[rows].astype(float) for values in features))
    # A row on which the model is undefined gets the training mean.
    return np.where(np.isfinite(y), y, {fallback!r})


def model({arguments}):
{statements}
    return y


def column(X, name, position, dtype=None):
    if {is_read_by_name}:
        cells = X[name]
        cells = cells.iloc[:, 0] if np.ndim(cells) > 1 else cells  # The name is repeated.
    elif hasattr(X, "iloc"):
        cells = X.iloc[:, position]
    else:
        cells = np.asarray(X, None if hasattr(X, "shape") else object)[:, position]
    if dtype is object:
        cells = cells.to_pylist() if hasattr(cells, "to_pylist") else list(cells)
    return np.asarray(cells, dtype)
'''


def python_source(
    steps: Sequence[Formula], features: Sequence[int], table: Table, fallback: float
) -> str:
    """Write a module that defines `predict(X)`."""
    inputs = [f"x{index}" for index in features]
    names = [*inputs, *(f"h{index}" for index in range(len(steps) - 1)), "y"]
    statements = "\n".join(
        statement
        for step, name in zip(steps, names[len(inputs) :], strict=True)
        for statement in to_statements(step, names, name)
    )
    used = [table.features[index] for index in features]
    predict = _PREDICT.format(
        imports="import math\n\n" if "math." in statements else "",
        features="".join(f"        {_encoding(feature, table)},\n" for feature in used),
        block=BLOCK_ROWS,
        fallback=fallback,
        arguments=", ".join(inputs),
        statements=indent(statements, " " * 4),
        is_read_by_name="isinstance(X, dict)" + ' or hasattr(X, "columns")' * table.named,
    )
    needed = {each for feature in used for each in _with_callees(feature.encoder)}
    return "\n\n".join([predict, *sorted(map(inspect.getsource, needed))])


def _encoding(feature: Feature, table: Table) -> str:
    position = table.positions[feature.column]
    dtype = ", object" if table.columns[position].holds == "categories" else ""
    cells = f"column(X, {feature.column!r}, {position}{dtype})"
    return f"{feature.encoder.__name__}({', '.join([cells, *map(repr, feature.arguments)])})"


def _with_callees(encoder: Any) -> set[Any]:
    body = inspect.getsource(encoder).partition("\n")[2]
    others = inspect.getmembers(encoders, inspect.isfunction)
    callees = [_with_callees(each) for name, each in others if _calls(body, name)]
    return {encoder}.union(*callees)


def _calls(source: str, name: str) -> bool:
    return re.search(rf"(?<![\w.]){name}\(", source) is not None
