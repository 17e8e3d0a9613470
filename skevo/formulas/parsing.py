"""Read a formula from its text. The text is parsed, never run."""

import ast
import math
import sys
from collections.abc import Collection, Hashable, Iterable, Sequence
from difflib import get_close_matches

from skevo.formulas.formula import Formula, call, number, variable
from skevo.formulas.functions import BUILT_IN, Function
from skevo.formulas.source import Source

# These limits admit every formula that a fit can return, and keep within Python's recursion limit.
LONGEST_CHAIN = 300  # Each term of a sum counts as one operation here.
DEEPEST = 100
# This is the limit on a template, a loss or a function's definition.
LONGEST_SETTING = 5000

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
_NUMPY_SPELLINGS = {"arctan": "atan", "arcsin": "asin"}
_SHOWN_NAMES, _SHOWN_CHARACTERS = 25, 60


class Parser:
    """Reads formulas of the `variables`, each given by its text, such as `(sex == 'M')`.

    It knows the built-in functions, and those that are `defined`.
    """

    def __init__(
        self, variables: Sequence[str], defined: Iterable[Function] = (), noun: str = "column"
    ) -> None:
        self._variables, self._noun = variables, noun
        self._functions = {function.name: function for function in (*BUILT_IN, *defined)}
        self._indices = {key_of(text): index for index, text in enumerate(variables)}

    def parse(self, text: str | Source) -> Formula:
        """Raise a ValueError that names the cause and its place, unless the text is a formula."""
        source = text if isinstance(text, Source) else Source("The formula", text)
        try:
            formula = self.read(syntax := source.syntax(), source, 1)
        except ValueError as error:
            bare = [
                each for each in self._variables if each[0] in "'\"" and each not in source.text
            ]
            for name in (each for each in bare if each[1:-1].strip() and each[1:-1] in source.text):
                raise ValueError(f"{error}\nA name such as {name} needs its quotes.") from None
            raise
        if formula.depth > DEEPEST:
            raise source.error(f"it nests more than {DEEPEST} levels.", syntax)
        return formula

    def read(self, node: ast.expr, source: Source, depth: int) -> Formula:
        if depth > LONGEST_CHAIN:
            raise source.error(f"it chains more than {LONGEST_CHAIN} operations.", node)
        match node:
            case ast.Constant(float(value) | int(value)):
                if not abs(value) <= sys.float_info.max:
                    raise source.error("this number is too large.", node)
                return number(value)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, source, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.read(operand, source, depth + 1)
                return number(-inner.value) if inner.operator == "number" else call("neg", inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                operands = self.read(left, source, depth + 1), self.read(right, source, depth + 1)
                return call(_OPERATORS[type(operator)], *operands)
        if (key := _key(node)) in self._indices:
            return variable(self._indices[key])
        if key == "pi":
            return number(math.pi)
        match node:
            case ast.Call(ast.Name(name), arguments, []):
                function = self._function(name, len(arguments), node, source)
                return call(function, *[self.read(each, source, depth + 1) for each in arguments])
        raise source.error(self._complaint(node, source), node)

    def hint(self, name: str) -> str:
        """Say what is wrong with a name that is no variable."""
        return unknown(self._noun, name, self._variables)

    def _function(self, name: str, arity: int, node: ast.expr, source: Source) -> Function:
        function = self._functions.get(name) or self._functions.get(_NUMPY_SPELLINGS.get(name, ""))
        if function is None:
            raise source.error(
                f"{name[:_SHOWN_CHARACTERS]!r} is an unknown function. There are "
                f"{', '.join(self._functions)}. function_set can define others, as in "
                "'tan(x) = sin(x)/cos(x)'.",
                node,
            )
        if arity != function.arity:
            raise source.error(f"{name} takes {function.arity} argument(s), not {arity}.", node)
        return function

    def _complaint(self, node: ast.expr, source: Source) -> str:
        match node:
            case ast.Name(name) | ast.Constant(str(name)):
                return "e**x is written exp(x)." if name == "e" else self.hint(name)
            case ast.BinOp(_, ast.BitXor(), _):
                return "a power is written with **, not with ^."
            case ast.Compare(_, [ast.Eq()], _) if tests := [
                t for t in self._variables if "==" in t
            ]:
                return unknown("category", source.text[source.place(node) :].split(")")[0], tests)
            case ast.Compare() | ast.IfExp():
                return "a condition is written with step, max or min: step(x - 3) is 1 if x > 3."
            case ast.Set():
                return "only a template has braces."
        return "a formula holds only numbers, names, + - * / **, brackets and functions."


def unknown(noun: str, name: str, known: Collection[str]) -> str:
    """Say that a name is unknown, and what may have been meant."""
    name = name[:_SHOWN_CHARACTERS]
    shown = [*list(known)[:_SHOWN_NAMES], *["..."] * (len(known) > _SHOWN_NAMES)]
    near = get_close_matches(name, list(known), 1)
    advice = f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(shown) or 'none'}."
    return f"{name!r} is an unknown {noun}. {advice}"


def key_of(text: str) -> Hashable:
    """Identify a variable, however it is spaced or quoted."""
    return _key(Source("The name", text).syntax())


def keys_in(source: Source) -> set[Hashable]:
    """List the keys of all that may be a variable in a text."""
    return {_key(node) for node in ast.walk(source.syntax()) if isinstance(node, ast.expr)}


def _key(node: ast.expr) -> Hashable:
    """Other syntax than a variable's matches nothing."""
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
