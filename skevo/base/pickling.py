"""Pickle an estimator by its public name, such as `skevo.NEATRegressor`, which no move breaks."""

from importlib import import_module
from typing import Any


class PublicName:
    """Makes an instance of a class, and is pickled as that attribute of the package."""

    def __init__(self, kind: type) -> None:
        self.kind = kind

    def __call__(self) -> Any:
        return self.kind()

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (_Package(), self.kind.__name__)


class _Package:
    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, ("skevo",)
