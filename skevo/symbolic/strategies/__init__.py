"""The search strategies, each with a population of its own. To add one, add a file here.

Every subclass of `Strategy` in this folder that sets a `name` takes part in the fits it `suits`.
"""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from skevo.symbolic.strategies.strategy import Strategy


@cache
def all_strategies() -> list[type[Strategy]]:
    modules = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    classes = [
        kind for module in modules for _, kind in inspect.getmembers(module, inspect.isclass)
    ]
    named = {
        kind.name: kind for kind in classes if issubclass(kind, Strategy) and "name" in vars(kind)
    }
    return [named[name] for name in sorted(named)]
