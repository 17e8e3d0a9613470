"""Read a formula back from its text. The text is parsed, never run."""

import ast
import math
import sys
from collections.abc import Hashable, Iterable, Sequence

from skevo.formulas.formula import Formula, call, number, variable
from skevo.formulas.functions import BUILT_IN, Function

# These limits admit every formula that a fit can return, and keep within Python's recursion limit.
LONGEST_TEXT = 1_000_000
LONGEST_CHAIN = 300  # Each term of a sum counts as one operation here.
DEEPEST = 100

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_SHOWN_CHARACTERS, _SHOWN_VARIABLES = 80, 20


class Parser:
    """Reads formulas of the `variables`, each given by its text, such as `(sex == 'M')`."""

    def __init__(self, variables: Sequence[str], functions: Iterable[Function] = BUILT_IN) -> None:
        self._variables = variables
        self._functions = {function.name: function for function in functions}
        self._indices = {_key(_syntax(text)): index for index, text in enumerate(variables)}

    def parse(self, text: str) -> Formula:
        """Raise a ValueError that names the cause, unless the text is a formula."""
        try:
            formula = self._read(_syntax(text), 1)
            if formula.depth > DEEPEST:
                raise ValueError(f"nests more than {DEEPEST} levels.")
        except ValueError as error:
            raise ValueError(f"The formula {text[:_SHOWN_CHARACTERS]!r} {error}") from None
        return formula

    def _read(self, node: ast.expr, depth: int) -> Formula:
        if depth > LONGEST_CHAIN:
            raise ValueError(f"chains more than {LONGEST_CHAIN} operations.")
        match node:
            case ast.Constant(float(value) | int(value)) if abs(value) <= sys.float_info.max:
                return number(value)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self._read(operand, depth + 1)
                return number(-inner.value) if inner.operator == "number" else call("neg", inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                operands = self._read(left, depth + 1), self._read(right, depth + 1)
                return call(_OPERATORS[type(operator)], *operands)
            case ast.Call(ast.Name(name), arguments, []) if (
                function := self._functions.get(name)
            ) and len(arguments) == function.arity:
                return call(function, *[self._read(each, depth + 1) for each in arguments])
        key = _key(node)
        if key in self._indices:
            return variable(self._indices[key])
        if key == "pi":
            return number(math.pi)
        raise ValueError(
            f"cannot be read at character {node.col_offset + 1}"
            f"{f', where it uses {key!r}' if isinstance(key, str) else ''}. It may hold numbers, "
            f"+ - * / **, the functions {', '.join(self._functions)}, and variables such as: "
            f"{', '.join(self._variables[:_SHOWN_VARIABLES])}."
        )


def _syntax(text: str) -> ast.expr:
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"is longer than {LONGEST_TEXT} characters.")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"cannot be read: {error}") from None


def _key(node: ast.expr) -> Hashable:
    """Identify a variable, however it is spaced or quoted. Other syntax matches nothing."""
    match node:
        case ast.Name(name) | ast.Constant(name):
            return name
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.Compare(left, [ast.Eq()], [right]):
            return "==", _key(left), _key(right)
        case ast.Call(ast.Name(name), arguments, []):
            return name, *map(_key, arguments)
    return node
