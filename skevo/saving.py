"""Save a fitted estimator or a network as JSON, and load it back without running any code."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skevo.base.estimator import EvolutionaryEstimator
from skevo.checks.parameters import seed_from
from skevo.neat.classifier import NEATClassifier
from skevo.neat.regressor import NEATRegressor
from skevo.search.network import Network
from skevo.storage.document import from_document, to_document
from skevo.storage.state import read_text, require
from skevo.symbolic.classifiers import PORTSClassifier, SGPClassifier
from skevo.symbolic.regressors import PORTSRegressor, SGPRegressor

_REGRESSORS = NEATRegressor, PORTSRegressor, SGPRegressor
_CLASSIFIERS = NEATClassifier, PORTSClassifier, SGPClassifier
_ESTIMATORS = {kind.__name__: kind for kind in _REGRESSORS + _CLASSIFIERS}


def save(model: EvolutionaryEstimator | Network, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a network that `evolve` found, to a JSON file.

    The file appears whole or not at all, so a failure leaves an earlier one intact. A file that is
    replaced keeps its permissions.

    Parameters
    ----------
    model : any of skevo's regressors and classifiers, fitted, or a skevo.search.Network
        A generator as an estimator's `random_state` is stored as the fit's seed.
    path : str or path-like
        The file to write or replace.
    """
    name = type(model).__name__
    if isinstance(model, Network):
        _write_atomically(Path(path), to_document({"estimator": "Network"} | model.__getstate__()))
        return
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(
            f"save(model, path) stores one of {', '.join(_ESTIMATORS)} or Network, not a {name}. "
            "Use pickle or joblib for a pipeline, a search or a subclass."
        )
    seed, state = model._result.seed, model.__getstate__()
    if isinstance(model.random_state, np.random.Generator | np.random.RandomState):
        state["parameters"]["random_state"] = seed
    del state["attributes"]
    for label in state["fitted"].get("classes", {}).get("labels", []):
        if not isinstance(label, str | int | float):
            raise ValueError(
                f"A file holds labels that are text or numbers, not such as {label!r}. Convert "
                "them to text and fit again, or use pickle."
            )
    model._check_parameters()
    seed_from(state["parameters"]["random_state"])
    _write_atomically(Path(path), to_document({"estimator": name} | state))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this or any earlier version of skevo.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    any of skevo's regressors and classifiers, or a skevo.search.Network
        `warm_start` can continue an estimator, and `evolve(population=...)` a network.

    Raises
    ------
    ValueError
        If the file is truncated, edited, not a model, or from a newer version of skevo.
    """
    content = Path(path).read_bytes()
    try:
        state = from_document(content)
        name = read_text(state, "estimator")
        if name == "Network":
            return Network.from_state(state)
        require(name in _ESTIMATORS, f"there is no estimator {name!r}")
        require(state.get("fitted"), "it holds no fitted model")
        model = _ESTIMATORS[name]()
        model.__setstate__(state | {"attributes": {}})
        model._check_parameters()
        seed_from(model.random_state)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from error
    return model


def _write_atomically(path: Path, text: str) -> None:
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist.")
    draft = path.with_name(f".skevo-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
