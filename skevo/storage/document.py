"""A stored model as strict JSON, with a checksum that any reformatting leaves valid."""

import hashlib
import json
from typing import Any

import numpy as np

from skevo.storage.migrations import check_version, format_1
from skevo.storage.packing import DTYPES
from skevo.storage.state import State, read, read_list, read_text, require

_FORMAT = "skevo-model"
# Tools such as jq hold every number as a float64, which has no odd integer beyond this.
_LARGEST_SAFE_INTEGER = 2**53


def to_document(state: State) -> str:
    document = {"format": _FORMAT, **_to_json(state)}
    return json.dumps(document | {"sha256": checksum(document)}) + "\n"


def from_document(content: bytes) -> State:
    """Read the state of any format version, or raise a ValueError that names the damage."""
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise ValueError("It is not a skevo model.")
        sums = (
            format_1.checksums(document) if check_version(document) == 1 else [checksum(document)]
        )
        if document.get("sha256") not in sums:
            raise ValueError("Its checksum is wrong, so it was edited or damaged.")
        return _from_json(document)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError("It is truncated, or is not JSON.") from error


def checksum(document: State) -> str:
    """Hash the content, with every number as a float. It catches accidents, and is no signature."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    canonical = json.loads(json.dumps(content), parse_int=_as_float, parse_float=_as_float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


def _as_float(text: str) -> float:
    return float(text) + 0.0  # This makes -0.0 into 0.0.


def _to_json(value: Any) -> Any:
    """Spell what JSON lacks or may lose, such as arrays and NaN, as dicts with a `$` key."""
    if isinstance(value, dict):
        if any(not isinstance(key, str) or key.startswith("$") for key in value):
            return {"$dict": _to_json(list(map(list, value.items())))}  # Its keys are a user's.
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return _to_json(tuple(sorted(value)))
    if isinstance(value, tuple):
        return {"$tuple": _to_json(list(value))}
    if isinstance(value, np.ndarray):
        if value.dtype.name not in DTYPES:
            return _to_json(value.tolist())
        cells = value.ravel().tolist()
        cells = cells if (np.abs(value) < _LARGEST_SAFE_INTEGER).all() else _to_json(cells)
        return {"$array": cells, "dtype": value.dtype.name, "shape": list(value.shape)}
    if isinstance(value, np.generic):
        return _to_json(value.item())
    if isinstance(value, int | float) and not abs(value) < _LARGEST_SAFE_INTEGER:
        return {"$int" if isinstance(value, int) else "$float": repr(value)}
    return value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    entries = {key: _from_json(item) for key, item in value.items()}
    if "$dict" in entries:
        pairs = read_list(entries, "$dict", list)
        require(
            all(len(p) == 2 and isinstance(p[0], str | int | float) for p in pairs),
            "a key is wrong",
        )
        return dict(pairs)
    if "$tuple" in entries:
        return tuple(read(entries, "$tuple", list))
    for key, kind in ("$float", float), ("$int", int):
        if key in entries:
            return kind(read_text(entries, key))
    return _read_array(entries) if "$array" in entries else entries


def _read_array(entries: State) -> np.ndarray:
    dtype = read_text(entries, "dtype")
    require(dtype in DTYPES, f"no array holds {dtype!r}")
    cells = read_list(entries, "$array", int | float if dtype.startswith("float") else int)
    try:
        with np.errstate(over="raise"):
            return np.array(cells, dtype).reshape(read_list(entries, "shape", int))
    except (ArithmeticError, TypeError) as error:
        raise ValueError(f"An array of {dtype} is invalid: {error}.") from error
