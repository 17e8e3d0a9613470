"""Compile a table of expressions into one kernel function that picks among them by number."""

import math
import re
from collections.abc import Callable, Mapping
from textwrap import dedent, indent
from typing import Any

import numpy as np

from skevo.kernels.jit import helper, inlined
from skevo.kernels.maths import arcsin, arctan, cos, erf, exp, log, power, sin, step, tanh


@inlined
def _where(condition: bool, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise


# An expression may call the functions of `math` and NumPy; those that vectorise take their place.
_NAMES = {name: each for name, each in (vars(math) | vars(np)).items() if name[0] != "_"}
_NAMES |= {f.__name__: f for f in (arcsin, arctan, cos, erf, exp, log, power, sin, step, tanh)}
_NAMES |= {"abs": abs, "where": _where, "__name__": __name__}


def switch(
    signature: str,
    body: str,
    cases: Mapping[str, str],
    real: str = "float32",
    decorator: Callable[[Any], Any] = helper,
    **names: Any,
) -> Callable[..., Any]:
    """Make a function that runs `body`, with `{}` replaced by the expression whose test holds.

    `cases` maps tests to expressions, whose numbers are cast to the type `real`; `names` adds to
    or replaces the functions that they can call. The function is assembled as source, because
    Numba compiles that in a fraction of the time that it needs for a closure for each case.
    """
    tests: dict[str, list[str]] = {}
    for test, expression in cases.items():
        typed = re.sub(r"\b\d[\d.]*(e[-+]?\d+)?", r"real(\g<0>)", expression)
        tests.setdefault(typed, []).append(f"({test})")
    branches = [f"if {' or '.join(alike)}" for alike in tests.values()]
    branches = [branches[0], *(f"el{branch}" for branch in branches[1:-1]), "else"]
    source = f"def {signature}:\n    real = {real}"
    for branch, expression in zip(branches, tests, strict=True):
        source += f"\n    {branch}:\n{indent(dedent(body.format(expression)), ' ' * 8)}"
    namespace = _NAMES | names
    exec(source, namespace)
    return decorator(namespace[signature.partition("(")[0]])
