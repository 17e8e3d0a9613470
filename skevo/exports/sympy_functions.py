"""SymPy classes for the functions of formulas, such as `pdiv`, where SymPy has none that serves.

Each of them differentiates, pickles, prints as C, and runs under `lambdify`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from skevo.exports.sympy_networks import Shared
from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import call, variable
from skevo.formulas.functions import Function

# These are NumPy's names, in a function's definition, that SymPy spells otherwise.
_SPELLINGS: dict[str, Any] = {
    "where": lambda condition, a, b: sympy.Piecewise((a, condition), (b, True)),
    "equal": sympy.Eq,
    "maximum": sympy.Max,
    "minimum": sympy.Min,
}


class Abs(sympy.Abs):
    """The magnitude of a real value. SymPy's own takes a plain symbol to be complex."""

    @classmethod
    def eval(cls, value: Any) -> sympy.Expr | None:
        return sympy.Abs(value) if value.is_number else None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        return sympy.sign(self.args[0], evaluate=False) * self.args[0].diff(symbol)


class Max(Shared, sympy.Max):
    """SymPy's own compares its operands at each rebuild, which takes a network minutes."""

    def __new__(cls, *args: Any, **_: Any) -> Any:
        return _unevaluated(cls, sympy.Max, args)


class Min(Shared, sympy.Min):
    """The counterpart of `Max`."""

    def __new__(cls, *args: Any, **_: Any) -> Any:
        return _unevaluated(cls, sympy.Min, args)


def _unevaluated(cls: type, base: Any, args: tuple[Any, ...]) -> Any:
    """Keep the operands in their order, as even sorting them walks the whole network."""
    operands = [sympy.sympify(each) for each in args]
    if all(each.is_number and each.is_comparable for each in operands):
        return base(*operands)
    made = sympy.Expr.__new__(cls, *operands)
    made._argset = frozenset(operands)  # SymPy's own constructor sets this too.
    return made


class NamedFunction(sympy.Function):
    """A function that keeps its name, and whose class is made on demand by `recipe`."""

    recipe: tuple[Callable[..., type], tuple[Any, ...]]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _remake, (*self.recipe, self.args)

    def _eval_evalf(self, prec: int) -> None:
        """Keep SymPy from calling `_imp_`, which is for arrays, on symbols."""


def _remake(make: Callable[..., type], ingredients: tuple[Any, ...], args: Any) -> sympy.Expr:
    return make(*ingredients)(*args, evaluate=False)


@lru_cache
def function_class(function: Function) -> Any:
    """Give SymPy's own function of that name, or else one that follows from the definition.

    It keeps its name, because as nested `Piecewise` a few calls of `pdiv` would take minutes.
    """
    if function.name == "abs":
        return Abs
    if own := {"max": Max, "min": Min, "pow": sympy.Pow}.get(function.name):
        return own
    if function.name in sympy.functions.__all__:
        return getattr(sympy, function.name)
    symbols = sympy.symbols("a b out", real=True)
    names = _SPELLINGS | {"abs": Abs} | {symbol.name: symbol for symbol in symbols}
    value, *slopes = (sympy.parse_expr(each, names) for each in (function.value, *function.slopes))
    on_arrays = to_function(call(function, *map(variable, range(function.arity))))

    def written_out(*args: Any) -> sympy.Expr:
        return value.xreplace(dict(zip(symbols, args, strict=False)))

    class Defined(NamedFunction):
        recipe = function_class, (function,)

        @classmethod
        def eval(cls, *args: Any) -> sympy.Expr | None:
            return written_out(*args) if all(each.is_number for each in args) else None

        @staticmethod
        @np.errstate(all="ignore")
        def _imp_(*args: Any) -> Any:
            return on_arrays(np.broadcast_arrays(*args), ())[()]

        def fdiff(self, argindex: int = 1) -> sympy.Expr:
            known = dict(zip(symbols, self.args, strict=False)) | {symbols[-1]: self}
            return slopes[argindex - 1].xreplace(known)

        def _ccode(self, printer: Any) -> str:
            return f"({printer._print(written_out(*self.args))})"

    return type(function.name, (Defined,), {})
