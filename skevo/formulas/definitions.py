"""Users' own functions, such as `gauss(x) = exp(-x**2)`."""

import keyword
import re
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import NamedTuple

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.formulas.functions import BY_NAME, Function
from skevo.formulas.parsing import LONGEST_SETTING, Parser
from skevo.formulas.printing import quoted, to_text
from skevo.formulas.source import Source

MOST_DEFINITIONS = 16
# A body has at most so many nodes, once the other definitions in it are written out.
LARGEST_BODY = 100

_HEAD = re.compile(r" *(\w+) *\(([\w, ]*)\) *=(?!=)")
_RESERVED = {*BY_NAME, "neg", "number", "variable", "pi"}


class _Head(NamedTuple):
    function: Function  # It has no body yet.
    arguments: list[str]
    source: Source


def define(texts: Iterable[str]) -> list[Function]:
    """Read definitions, which may call each other, and give them in the order of their names."""
    heads: dict[str, _Head] = {}
    for text in texts:
        head = _read_head(text)
        if heads.setdefault(head.function.name, head).source.text != head.source.text:
            raise head.source.error(f"{head.function.name} is defined twice.", 0)
        if len(heads) > MOST_DEFINITIONS:
            raise ValueError(f"function_set may define at most {MOST_DEFINITIONS} functions.")
    functions = {name: head.function for name, head in heads.items()}
    for name in _callees_first(heads):
        body = _read_body(heads[name], functions.values()).written_out()
        _check(body, heads[name].source)
        functions[name] = functions[name]._replace(body=body)
    return [functions[name] for name in sorted(functions)]


def definition_of(function: Function) -> str:
    """Write the text from which `define` makes a function again."""
    arguments = "ab"[: function.arity]
    return f"{function.name}({', '.join(arguments)}) = {to_text(function.body, arguments)}"


def _read_head(text: str) -> _Head:
    whole = Source("A definition in function_set", text, LONGEST_SETTING)
    if not (match := _HEAD.match(whole.text)):
        raise whole.error("a definition looks like gauss(x) = exp(-x**2).", 0)
    name, arguments = match[1], [each.strip() for each in match[2].split(",")]
    if name in _RESERVED or keyword.iskeyword(name) or quoted(name) != name:
        raise whole.error(f"the name {name} is taken, or is no name.", match.start(1))
    is_named = all(quoted(each) == each for each in arguments)
    if not is_named or len(set(arguments)) != len(arguments) or len(arguments) > 2:
        raise whole.error("a function takes one argument or two, each with a name.", match.start(2))
    function = Function(name, "", ("",) * len(arguments))
    return _Head(function, arguments, Source(whole.subject, text, start=match.end()))


def _read_body(head: _Head, functions: Iterable[Function]) -> Formula:
    return Parser(head.arguments, functions, "argument").parse(head.source)


def _callees_first(heads: dict[str, _Head]) -> list[str]:
    functions = [head.function for head in heads.values()]
    callees = {
        name: {part.operator for part in _read_body(head, functions).walk()} & heads.keys()
        for name, head in heads.items()
    }
    try:
        return list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        calls = error.args[1][::-1]
        source = heads[calls[0]].source
        at = source.text.find(calls[1], source.text.index("="))
        cause = f"the definition is recursive, as {' calls '.join(calls)}."
        raise source.error(cause, max(at, 0)) from None


def _check(body: Formula, source: Source) -> None:
    start = source.text.index("=") + 1
    if next(islice(body.walk(), LARGEST_BODY, None), None):
        raise source.error(f"written out, it has more than {LARGEST_BODY} nodes.", start)
    if not body.variables:
        raise source.error("it does not use its argument.", start)
    constants = [part for part in body.walk() if part.operands and not part.variables]
    if not all(np.isfinite(evaluate(part, np.empty((0, 1)))) for part in constants):
        raise source.error("a part of it is undefined, whatever the argument.", start)
