"""Warn at the line that called skevo, however deep the cause lies."""

import inspect
import warnings
from itertools import takewhile
from traceback import walk_stack


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe())
    )
    n_ours = len(list(takewhile(lambda name: name.startswith("skevo."), modules)))
    warnings.warn(message, category, stacklevel=n_ours + 1)
