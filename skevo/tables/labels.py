"""A classifier's target: labels of any type, as sorted classes and each row's code."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skevo.storage.state import State, read, read_list, read_text, require
from skevo.tables.encoders import is_gap
from skevo.tables.targets import check_length, check_no_gaps, target_cells

# Each class but one has a model of its own, so this bounds a fit's time and memory.
MOST_CLASSES = 100


class Classes(NamedTuple):
    """The sorted labels, and their places in the order in which a classifier splits them off."""

    labels: NDArray[Any]
    order: tuple[int, ...] = (1, 0)

    def to_state(self) -> State:
        """Dates and durations are stored as counts of their unit."""
        labels, dtype = self.labels, self.labels.dtype
        values = labels.view(np.int64) if dtype.kind in "mM" else labels
        return {"labels": values.tolist(), "dtype": str(dtype), "order": list(self.order)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        labels, order = read(state, "labels", list), read_list(state, "order", int)
        require(len(labels) >= 2, "there are fewer than two classes")
        require(sorted(order) == list(range(len(labels))), "the classes have no order")
        require(len(order) > 2 or order == [1, 0], "two classes are in the wrong order")
        try:
            return cls(np.fromiter(labels, read_text(state, "dtype"), len(labels)), tuple(order))
        except (TypeError, OverflowError) as error:
            raise ValueError(f"The stored classes are invalid: {error}.") from error


def as_keys(labels: NDArray[Any]) -> list[Any]:
    """List labels for a dict or a message. `tolist` would turn some dates into integers."""
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()


def read_labels(
    y: Any, n_rows: int, known: NDArray[Any] | None = None
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Give the classes and the codes. A warm start passes the classes that are `known`."""
    cells = target_cells(y, "MultiOutputClassifier")
    check_length(cells, "y", n_rows)
    try:
        codes, found = pd.factorize(cells, sort=True)
    except TypeError:  # Labels without an order, such as an Enum's members, are sorted as text.
        codes, found = pd.factorize(cells)
        order = np.argsort(list(map(str, found)))
        codes, found = np.append(np.argsort(order), -1)[codes], found[order]
    # The entry after the last is the one that a gap's code, -1, picks.
    check_no_gaps(np.array([*map(is_gap, found), True])[codes], "y")
    classes = found if found.dtype != object else _narrowed(found)
    _check_labels(classes)
    if known is None:
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {as_keys(classes)[0]!r}, and needs two.")
        return classes, codes
    places = pd.Index(known).get_indexer(classes)
    if (places < 0).any():
        new = as_keys(classes[places < 0])
        raise ValueError(f"A warm start cannot add the classes {new}. Set warm_start=False.")
    return known, places[codes]


def _narrowed(labels: NDArray[Any]) -> NDArray[Any]:
    """Give numbers and booleans their own dtype, which scikit-learn's metrics need."""
    narrowed = pd.Series(labels, dtype=object).infer_objects().to_numpy()
    return narrowed if narrowed.dtype.kind in "biuf" else labels


def _check_labels(classes: NDArray[Any]) -> None:
    if classes.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError("y contains infinity, which is no class.")
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold the names of classes.")
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(
            "Unknown label type: y is continuous. To predict numbers, use a regressor such as "
            "skevo.NEATRegressor. If they are the names of classes, convert them to text."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES}. Merge the rare "
            "ones or, to predict numbers, use a regressor such as skevo.NEATRegressor."
        )
    by_text: dict[str, Any] = {}
    for label in classes.tolist():
        if (twin := by_text.setdefault(str(label).strip(), label)) is not label:
            raise ValueError(
                f"y has the labels {twin!r} and {label!r}, which read alike. Spell them the same, "
                "or else further apart."
            )
