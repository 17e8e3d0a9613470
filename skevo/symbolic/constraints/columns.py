"""Read a parameter that says something of each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skevo.checks.parameters import ParameterError
from skevo.formulas.parsing import unknown
from skevo.tables.table import Table


def entries_of(name: str, value: Any) -> dict[Any, Any]:
    """Give the entries of a dict by column, or of a list in the columns' order."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return dict(enumerate(value))
    raise ParameterError(f"{name} must be a dict by column name, or a list, not {value!r:.80}.")


def by_column(name: str, value: Any, table: Table) -> dict[str, Any]:
    names = [column.name for column in table.columns]
    if not isinstance(value, Mapping):
        if len(value) != len(names):
            raise ValueError(f"{name} has {len(value)} entries, and X has {len(names)} columns.")
        return dict(zip(names, value, strict=True))
    labels = table.labels or map(str, range(len(names)))
    known = dict(zip(labels, names, strict=True)) | {each: each for each in names}
    for key in value:
        if str(key) not in known:
            raise ValueError(f"In {name}, {unknown('column', str(key), names)}")
    return {known[str(key)]: entry for key, entry in value.items()}
