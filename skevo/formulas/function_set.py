"""The functions that one fit may use."""

from dataclasses import dataclass
from typing import Any, Self

from skevo.formulas.definitions import define
from skevo.formulas.formula import Formula
from skevo.formulas.functions import BUILT_IN, BY_NAME, Function

# Fitted coefficients bring these with them, whatever the user allows.
_ALWAYS_ALLOWED = ("number", "variable", "neg", "add", "sub", "mul")


@dataclass(frozen=True)
class FunctionSet:
    """The user's `function_set`, in an order that does not depend on theirs."""

    functions: tuple[Function, ...]

    @classmethod
    def named(cls, names: Any) -> Self:
        if not isinstance(names, tuple | list | set | frozenset) or not names:
            raise ValueError(f"function_set must be a tuple of names, not {names!r}.")
        for name in names:
            if not isinstance(name, str) or not (name in BY_NAME or "(" in name or "=" in name):
                raise ValueError(
                    f"function_set has {name!r:.80}. Choose from {', '.join(BY_NAME)}, or define a "
                    "function by text such as 'gauss(x) = exp(-x**2)'."
                )
        built_in = [function for function in BUILT_IN if function.name in names]
        return cls((*built_in, *define(name for name in names if name not in BY_NAME)))

    @property
    def defined(self) -> list[Function]:
        """The user's own functions."""
        return [function for function in self.functions if function.body]

    def has(self, *names: str) -> bool:
        return {function.name for function in self.functions}.issuperset(names)

    @property
    def has_any_power(self) -> bool:
        """Whether any real power can be written, as exp(c*log(x)) can."""
        return self.has("exp", "log") or self.has("pow")

    def can_write(self, formula: Formula) -> bool:
        """Tell whether these functions, and coefficients, are enough to write a formula."""
        allowed = {*_ALWAYS_ALLOWED, *(function.name for function in self.functions)}
        allowed |= {"pow", "div", "sqrt"} if self.has_any_power else set()
        step = 0.5 if "sqrt" in allowed else 1.0

        def is_repeated_factor(part: Formula) -> bool:
            if part.operator != "pow":
                return False
            return part.operands[1].operator == "number" and part.operands[1].value % step == 0

        def is_allowed(part: Formula) -> bool:
            if part.function and part.function.body:  # A warm start may have redefined it.
                return part.function in self.functions
            return part.operator in allowed or is_repeated_factor(part)

        return all(map(is_allowed, formula.walk()))
