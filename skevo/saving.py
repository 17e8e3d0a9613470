"""Store a fitted estimator as versioned JSON, which runs no code on loading."""

import hashlib
import json
import math
import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np

import skevo
from skevo.base.fitted import FORMAT_VERSION, Fitted, check_version
from skevo.base.protocols import State
from skevo.base.regressor import EvolutionaryRegressor
from skevo.checks.parameters import seed_from
from skevo.storage.state import read, read_list, read_state, read_text, require

_FORMAT = "skevo-model"
_ESTIMATORS = ("NEATRegressor", "PORTSRegressor", "SGPRegressor")
_DTYPES = {np.dtype(code).name for code in "?bhiqBHIQfd"}


def save(model: EvolutionaryRegressor, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file.

    The file appears whole or not at all, so a failure leaves an earlier one intact.

    Parameters
    ----------
    model : NEATRegressor, PORTSRegressor or SGPRegressor
        A fitted estimator. A generator as its `random_state` is stored as the fit's seed.
    path : str or path-like
        The file to write or replace.
    """
    name = type(model).__name__
    if name not in _ESTIMATORS or type(model) is not getattr(skevo, name):
        raise TypeError(
            f"save(model, path) stores one of {', '.join(_ESTIMATORS)}, not a {name}. Use pickle "
            "or joblib for a pipeline, a search or a subclass."
        )
    fitted, parameters = model._fitted, model.get_params()
    model._check_parameters()
    if isinstance(model.random_state, np.random.Generator | np.random.RandomState):
        parameters["random_state"] = fitted.seed
    document = {"format": _FORMAT, "version": FORMAT_VERSION, "estimator": name}
    document |= _to_json({"parameters": parameters, "fitted": fitted.to_state()})
    _write_atomically(Path(path), json.dumps(document | {"sha256": checksum(document)}) + "\n")


def load(path: str | os.PathLike[str]) -> EvolutionaryRegressor:
    """Read an estimator that `save` wrote.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    NEATRegressor, PORTSRegressor or SGPRegressor
        The fitted estimator, which `warm_start` can continue.

    Raises
    ------
    ValueError
        If the file is truncated, edited, not a model, or from a newer version of skevo.
    """
    content = Path(path).read_bytes()
    try:
        return _estimator_from(json.loads(content))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}. It is truncated, or is not JSON.") from error
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from error


def checksum(document: State) -> str:
    """A hash of the content, whatever its layout. It catches accidents, and is no signature."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _estimator_from(document: Any) -> EvolutionaryRegressor:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError("It is not a skevo model.")
    check_version(document)
    if document.get("sha256") != checksum(document):
        raise ValueError("Its checksum is wrong, so it was edited or damaged.")
    state = _from_json(document)
    name = read_text(state, "estimator")
    require(name in _ESTIMATORS, f"there is no estimator {name!r}")
    model = getattr(skevo, name)()
    parameters = read_state(state, "parameters")
    require(parameters.keys() <= model.get_params().keys(), "a parameter is unknown")
    model.set_params(**parameters)._check_parameters()
    seed_from(model.random_state)
    model._adopt(Fitted.from_state(read_state(state, "fitted"), model._model_from_state))
    return model


def _to_json(value: Any) -> Any:
    """Spell what strict JSON lacks (arrays, tuples, infinity, NaN) as dicts with a `$` key."""
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return _to_json(tuple(sorted(value)))
    if isinstance(value, tuple):
        return {"$tuple": _to_json(list(value))}
    if isinstance(value, np.ndarray):
        if value.dtype.name not in _DTYPES:
            return _to_json(value.tolist())
        cells = value.ravel().tolist()
        cells = cells if np.isfinite(value).all() else _to_json(cells)
        return {"$array": cells, "dtype": value.dtype.name, "shape": list(value.shape)}
    if isinstance(value, np.generic):
        return _to_json(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    entries = {key: _from_json(item) for key, item in value.items()}
    if "$tuple" in entries:
        return tuple(read(entries, "$tuple", list))
    if "$float" in entries:
        return float(read_text(entries, "$float"))
    return _read_array(entries) if "$array" in entries else entries


def _read_array(entries: State) -> np.ndarray:
    dtype = read_text(entries, "dtype")
    require(dtype in _DTYPES, f"no array holds {dtype!r}")
    cells = read_list(entries, "$array", type(np.zeros(1, dtype).item()))
    try:
        with np.errstate(over="raise"):
            return np.array(cells, dtype).reshape(read_list(entries, "shape", int))
    except (ArithmeticError, TypeError) as error:
        raise ValueError(f"An array of {dtype} is invalid: {error}.") from error


def _write_atomically(path: Path, text: str) -> None:
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist.")
    draft = path.with_name(f".skevo-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
