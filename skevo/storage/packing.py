"""Compress the arrays of a population, whose individuals are nearly alike."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from skevo.checks.parameters import check_memory
from skevo.storage.state import read_list, read_text, require

# An array in a stored model has one of these types.
DTYPES = {np.dtype(code).name for code in "?bhiqBHIQfd"}


def pack(value: Any) -> Any:
    """Replace each array in a state by a dict of its type, its shape and its deflated bytes."""
    if isinstance(value, dict):
        return {key: pack(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(pack, value))
    if not isinstance(value, np.ndarray):
        return value
    deflated = zlib.compress(value.astype(value.dtype.newbyteorder("<")).tobytes(), level=1)
    text = base64.b64encode(deflated).decode()
    return {"$packed": text, "dtype": value.dtype.name, "shape": list(value.shape)}


def unpack(value: Any) -> Any:
    """Undo `pack`, or raise ValueError."""
    if isinstance(value, list):
        return list(map(unpack, value))
    if not isinstance(value, dict):
        return value
    if "$packed" not in value:
        return {key: unpack(item) for key, item in value.items()}
    name, shape = read_text(value, "dtype"), read_list(value, "shape", int)
    require(name in DTYPES and min(shape, default=0) >= 0, "an array's type or shape is unknown")
    dtype = np.dtype(name).newbyteorder("<")
    n_bytes = math.prod(shape) * dtype.itemsize
    check_memory(min(n_bytes, 2**62), "The stored population is too large to continue.")
    try:
        deflated = base64.b64decode(read_text(value, "$packed"))
        content = zlib.decompressobj().decompress(deflated, n_bytes + 1)
    except zlib.error as error:
        raise ValueError(f"The stored state is invalid: {error}.") from None
    return np.frombuffer(content, dtype).reshape(shape).astype(name)
