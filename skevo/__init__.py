"""Evolutionary regression and classification for scikit-learn: PORTS, simple GP and NEAT."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skevo.neat.classifier import NEATClassifier
    from skevo.neat.regressor import NEATRegressor
    from skevo.saving import load, save
    from skevo.symbolic.classifiers import PORTSClassifier, SGPClassifier
    from skevo.symbolic.regressors import PORTSRegressor, SGPRegressor

__version__ = "0.5.1"
__all__ = [
    "NEATClassifier",
    "NEATRegressor",
    "PORTSClassifier",
    "PORTSRegressor",
    "SGPClassifier",
    "SGPRegressor",
    "load",
    "save",
]

# Each name is imported on first use, so that `skevo.search` loads no scikit-learn.
_HOMES = {
    "NEATClassifier": "skevo.neat.classifier",
    "PORTSClassifier": "skevo.symbolic.classifiers",
    "SGPClassifier": "skevo.symbolic.classifiers",
    "NEATRegressor": "skevo.neat.regressor",
    "PORTSRegressor": "skevo.symbolic.regressors",
    "SGPRegressor": "skevo.symbolic.regressors",
    "load": "skevo.saving",
    "save": "skevo.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skevo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
