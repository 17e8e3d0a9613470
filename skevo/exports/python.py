"""Write a fitted model as Python source that needs only NumPy.

Names and categories enter the source only through `repr`, so they stay text whatever they hold.
"""

from textwrap import indent

from skevo.base.protocols import Model
from skevo.tables.table import Feature, Table

_PREDICT = '''\
import numpy as np


def predict(X):
    """Predict from a data frame, a dict of columns or a 2-D array."""
{inputs}
    with np.errstate(all="ignore"):
{model}
    n_rows = len(next(iter(X.values()))) if isinstance(X, dict) else len(X)
    # A row on which the model is undefined gets the training mean.
    return np.where(np.isfinite(y), y, np.full(n_rows, {fallback!r}))
'''

_COLUMN = """
def _column(X, name, position):
    if {is_read_by_name}:
        cells = np.asarray(X[name])
        cells = cells.reshape(len(cells), -1)[:, 0]  # the first, if the name is repeated
    else:
        cells = np.asarray(X, dtype=None if hasattr(X, "shape") else object)[:, position]
    if cells.dtype == object:
        gaps = [type(cell).__name__ in ("NoneType", "NAType", "NaTType") for cell in cells]
        cells = np.where(gaps, np.nan, cells)
    return cells
"""

_NUMBERS = """
def _numbers(cells, fill):
    numbers = cells.astype(float)
    numbers[np.isnan(numbers)] = fill
    return numbers
"""

_INDICATOR = """
def _indicator(cells, category):
    if isinstance(category, str):
        return np.array([cell == cell and str(cell) == category for cell in cells], float)
    return (cells == category).astype(float)
"""


def python_source(model: Model, table: Table, fallback: float) -> str:
    """The source of a module that defines `predict(X)`."""
    features = [table.features[index] for index in model.features]
    variables = [f"x{index}" for index in model.features]
    inputs = [f"{v} = {_reading(f)}" for v, f in zip(variables, features, strict=True)]
    parts = [
        _PREDICT.format(
            inputs=indent("\n".join(inputs), " " * 4),
            model=indent("\n".join(model.python_lines(variables)), " " * 8),
            fallback=fallback,
        )
    ]
    if features:
        frames_too = ' or hasattr(X, "columns")' if table.named else ""
        parts.append(_COLUMN.format(is_read_by_name="isinstance(X, dict)" + frames_too))
    if any(feature.category is None for feature in features):
        parts.append(_NUMBERS)
    if any(feature.category is not None for feature in features):
        parts.append(_INDICATOR)
    return "\n".join(parts)


def _reading(feature: Feature) -> str:
    cells = f"_column(X, {feature.name!r}, {feature.column})"
    if feature.category is None:
        return f"_numbers({cells}, fill={feature.fill!r})"
    return f"_indicator({cells}, {feature.category!r})"
