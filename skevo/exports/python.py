"""Write a fitted model as Python source that needs only NumPy and the standard library.

Names and categories enter the source only through `repr`, so they stay text whatever they hold.
"""

import ast
import inspect
from textwrap import indent

import numpy as np

from skevo.exports import class_scores
from skevo.exports.language import plain_labels
from skevo.exports.predictor import Predictor
from skevo.formulas.evaluation import BLOCK_ROWS, to_statements
from skevo.tables import encoders
from skevo.tables.dates import time_encoders
from skevo.tables.dates.parts import UNITS, Part
from skevo.tables.dates.times import expected_cells
from skevo.tables.features import Feature
from skevo.tables.table import Table

_STANDARD_MODULES = ("datetime", "math", "zoneinfo")

_REGRESSOR = '''\
def predict(X):
    """Predict from a data frame, a dict of columns or a 2-D array."""
    return outputs(X){only}
'''

_CLASSIFIER = '''\
def predict(X):
    """Predict the class from a data frame, a dict of columns or a 2-D array."""
    return {classes}[log_chances(outputs(X), {order}).argmax(axis=1)]


def predict_proba(X):
    """Give the probability of each class."""
    with np.errstate(under="ignore"):
        return np.exp(log_chances(outputs(X), {order}))


def decision_function(X):
    """Give the log-odds of the second of two classes, or else each class's log-probability."""
    return {scores}
'''

_MODULE = """\
{imports}import numpy as np


{interface}

def outputs(X):
{times}    features = [
{features}    ]
    y = np.empty((len(next(iter(X.values()))) if isinstance(X, dict) else len(X), {n_outputs}))
    with np.errstate(all="ignore"):
        for start in range(0, len(y), {block}):
            rows = slice(start, start + {block})
            for at, values in enumerate(model(*(each[rows].astype(float) for each in features))):
                y[rows, at] = values
    # Where the model is undefined, it gives what suits the training rows as a whole.
    return np.where(np.isfinite(y), y, {fallbacks!r})


def model({arguments}):
{statements}
    return [{outputs}]


def find(X, name, position):
    if {is_read_by_name}:
        cells = X[name]
        return cells.iloc[:, 0] if np.ndim(cells) > 1 else cells  # The name is repeated.
    if hasattr(X, "iloc"):
        return X.iloc[:, position]
    return np.asarray(X, None if hasattr(X, "shape") else object)[:, position]


def column(X, name, position, dtype=None):
    cells = find(X, name, position)
    if dtype is object:
        cells = cells.to_pylist() if hasattr(cells, "to_pylist") else list(cells)
    return np.asarray(cells, dtype)
"""


def python_module(predictor: Predictor) -> str:
    """Write a module that defines `predict(X)`, and a classifier's other methods."""
    steps, features, table = predictor.steps, predictor.features, predictor.table
    n_outputs = len(predictor.fallbacks)
    outputs = ["y"] if n_outputs == 1 else [f"y{index}" for index in range(n_outputs)]
    inputs = [f"x{index}" for index in features]
    names = [*inputs, *(f"h{index}" for index in range(len(steps) - n_outputs)), *outputs]
    statements = "\n".join(
        statement
        for step, name in zip(steps, names[len(inputs) :], strict=True)
        for statement in to_statements(step, names, name)
    )
    used = [table.features[index] for index in features]
    positions = sorted({table.positions[feature.column] for feature in used})
    times = "".join(_reading(table, at) for at in positions if table.columns[at].holds_times)
    encodings = "".join(f"{_encoding(feature, table)},\n" for feature in used)
    interface = _interface(predictor)
    helpers = _sources_called_by(times + encodings + "\n" + interface)
    code = "".join([statements, *helpers])
    imports = "".join(f"import {name}\n" for name in _STANDARD_MODULES if f"{name}." in code)
    predict = _MODULE.format(
        imports=imports and imports + "\n",
        times=indent(times, " " * 4),
        features=indent(encodings, " " * 8),
        block=BLOCK_ROWS,
        interface=interface,
        n_outputs=n_outputs,
        fallbacks=list(map(float, predictor.fallbacks)),
        outputs=", ".join(outputs),
        arguments=", ".join(inputs),
        statements=indent(statements, " " * 4),
        is_read_by_name="isinstance(X, dict)" + ' or hasattr(X, "columns")' * table.named,
    )
    return "\n\n".join([predict, *helpers])


def _interface(predictor: Predictor) -> str:
    classes, order = predictor.classes, predictor.order
    if classes is None:
        return _REGRESSOR.format(only="[:, 0]" * (len(predictor.fallbacks) == 1))
    is_time = classes.dtype.kind in "mM"
    labels = classes.view(np.int64).tolist() if is_time else plain_labels(classes)
    return _CLASSIFIER.format(
        classes=f"np.array({labels!r}, {str(classes.dtype)!r})",
        order=order,
        scores="outputs(X)[:, 0]" if len(classes) == 2 else f"log_chances(outputs(X), {order})",
    )


def _reading(table: Table, position: int) -> str:
    """Write the statements that read a column of times once for all of its features."""
    column = table.columns[position]
    arguments = expected_cells(column.holds, column.zone), f"Column {column.name!r} of X"
    seconds = _call("read_seconds", f"find(X, {column.name!r}, {position})", *arguments)
    clock = _call("wall_clock", f"seconds{position}", column.zone)
    return f"seconds{position} = {seconds}\n" + f"clock{position} = {clock}\n" * bool(column.zone)


def _encoding(feature: Feature, table: Table) -> str:
    position = table.positions[feature.column]
    column = table.columns[position]
    if column.holds_times:
        cells = _part(feature.part, column.zone, position)
    else:
        dtype = ", object" if column.holds == "categories" else ""
        cells = f"column(X, {feature.column!r}, {position}{dtype})"
    return _call(feature.encoder.__name__, cells, *feature.arguments)


def _part(part: Part | None, zone: str, position: int) -> str:
    seconds = f"seconds{position}"
    if part is None:
        return seconds
    if part.name in UNITS:
        return _call("elapsed", seconds, part.origin(zone), UNITS[part.name])
    codes = _call(part.name, f"clock{position}" if zone else seconds)
    return _call("named", codes, part.names) if part.names else codes


def _call(function: str, first: str, *literals: object) -> str:
    return f"{function}({', '.join([first, *map(repr, literals)])})"


def _sources_called_by(code: str) -> list[str]:
    """Give the source of each helper that the code calls, directly or through another."""
    functions = vars(encoders) | vars(time_encoders) | vars(class_scores)
    sources: dict[str, str] = {}
    unread = [code]
    while unread:
        for node in ast.walk(ast.parse(unread.pop())):
            match node:
                case ast.Call(ast.Name(name)) if name in functions and name not in sources:
                    sources[name] = inspect.getsource(functions[name])
                    unread.append(sources[name])
    return sorted(sources.values())
