"""Read a template, such as `{a}*exp(-{k=0.1}*t) + {f}(load, speed)`, and fill in its parts."""

import ast
import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skevo.checks.parameters import ParameterError
from skevo.checks.warning import warn
from skevo.formulas.curve import Curve, constant
from skevo.formulas.formula import Formula, number, variable
from skevo.formulas.functions import Function
from skevo.formulas.parsing import LONGEST_SETTING, Parser, keys_in
from skevo.formulas.source import Source
from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

MOST_CONSTANTS, MOST_PARTS = 100, 8

_BRACE = re.compile(r" *([^\W\d]\w*) *(?:=(.*))?")
Arguments = tuple[Formula, ...]


class Filling(NamedTuple):
    """Values for a template's constants, and for each part a formula of its arguments."""

    values: Doubles
    bodies: dict[str, Formula]


@dataclass(frozen=True)
class Template:
    """In the `form`, a part is a call whose operator is its name in braces."""

    form: Formula
    names: list[str]
    starts: Doubles  # A constant with no start has NaN.
    parts: dict[str, list[Arguments]]  # These are the distinct calls of each part.
    source: Source
    places: Mapping[Formula, int]  # This is where each piece of the form stands in the text.

    def form_with(self, fill: Callable[[str, Arguments], Formula]) -> Formula:
        """Replace each call of a part by what `fill` makes of it."""

        def visit(piece: Formula) -> Formula:
            if piece.operator in self.parts:
                return fill(piece.operator, piece.operands)
            return piece._replace(operands=tuple(map(visit, piece.operands)))

        return visit(self.form)

    def curve(self, filling: Filling, is_fixed: Callable[[float], bool]) -> "FilledCurve":
        """Make constants of the named ones and, unless they are fixed, of the parts' numbers."""
        bodies, values = {}, filling.values
        for name, body in filling.bodies.items():
            freed = Curve(body, values).freed(is_fixed=is_fixed)
            bodies[name], values = freed.form, freed.values
        form = self.form_with(lambda name, arguments: applied(bodies[name], arguments))
        return FilledCurve(Curve(form, values, self.names), bodies)

    def size_with(self, body_size: int) -> int:
        """Bound the formula's size, if each part has so many nodes."""
        calls = [piece for piece in self.form.walk() if piece.operator in self.parts]
        fixed = self.form.size - sum(piece.size for piece in calls)
        widest = [max(argument.size for argument in piece.operands) for piece in calls]
        return fixed + sum(body_size + (size - 1) * (body_size + 1) // 2 for size in widest)


class FilledCurve(NamedTuple):
    curve: Curve
    bodies: dict[str, Formula]  # They are in the curve's constants.

    def filling(self, values: Doubles) -> Filling:
        bodies = {name: Curve(body, values).formula for name, body in self.bodies.items()}
        return Filling(values[: len(self.curve.names)], bodies)


def applied(body: Formula, arguments: Arguments) -> Formula:
    """Put the arguments in place of a body's variables, and leave its constants."""
    return body.substitute(
        {at: arguments[at] if at >= 0 else variable(at) for at in body.variables}
    )


def template_source(text: Any) -> Source:
    if not isinstance(text, str):
        raise ParameterError(f"template must be text such as '{{a}}*x + {{b}}', not {text!r:.80}.")
    return Source("template", text, LONGEST_SETTING)


def read_template(text: str, table: Table, defined: Iterable[Function]) -> Template:
    source, parser = template_source(text), _TemplateParser(table, defined)
    form = parser.parse(source)
    starts = np.array(list(parser.starts.values()), float)
    return Template(form, list(parser.starts), starts, parser.parts, source, parser.places)


class _TemplateParser(Parser):
    def __init__(self, table: Table, defined: Iterable[Function]) -> None:
        super().__init__(table.texts, defined)
        self._table = table
        self.starts: dict[str, float] = {}
        self.parts: dict[str, list[Arguments]] = {}
        self.places: dict[Formula, int] = {}

    def read(self, node: ast.expr, source: Source, depth: int) -> Formula:
        match node:
            case ast.Set():
                piece = self._constant(node, source)
            case ast.Call(ast.Set() as brace, [_, *_] as arguments, []):
                piece = self._part(brace, arguments, source, depth)
            case ast.Call(ast.Set()):
                raise source.error("a part lists its columns, as in {f}(load, speed).", node)
            case _:
                piece = super().read(node, source, depth)
        self.places.setdefault(piece, source.place(node))
        return piece

    def hint(self, name: str) -> str:
        if own := [each.text for each in self._table.features if each.column == name]:
            return f"{name} is not numbers. Use a feature of it, such as {own[0]}."
        return f"{super().hint(name)} A constant needs braces: {{{name}}}."

    def _constant(self, node: ast.expr, source: Source) -> Formula:
        name, start = _name_and_start(node, source)
        if f"{{{name}}}" in self.parts:
            raise source.error(f"{name} is both a part and a constant.", node)
        earlier = self.starts.setdefault(name, start)
        if abs(earlier - start) > 0:
            raise source.error(f"{name} already starts at {earlier:g}.", node)
        self.starts[name] = start if math.isnan(earlier) else earlier
        if len(self.starts) > MOST_CONSTANTS:
            raise source.error(f"it may have at most {MOST_CONSTANTS} constants.", node)
        return constant(list(self.starts).index(name))

    def _part(self, brace: ast.expr, nodes: list[ast.expr], source: Source, depth: int) -> Formula:
        name, start = _name_and_start(brace, source)
        arguments = tuple(each for node in nodes for each in self._arguments(node, source, depth))
        if name in self.starts or not math.isnan(start):
            raise source.error(f"{name} is both a part and a constant.", brace)
        if any(piece.operator in self.parts for each in arguments for piece in each.walk()):
            raise source.error("a part cannot take another part.", brace)
        calls = self.parts.setdefault(f"{{{name}}}", [arguments])
        if len(calls[0]) != len(arguments):
            raise source.error(f"{name} took {len(calls[0])} argument(s) before.", brace)
        if len(self.parts) > MOST_PARTS:
            raise source.error(f"it may have at most {MOST_PARTS} parts.", brace)
        calls += [arguments] * (arguments not in calls)
        return Formula(f"{{{name}}}", arguments)

    def _arguments(self, node: ast.expr, source: Source, depth: int) -> list[Formula]:
        """Let a column stand for all of its features, unless it is numbers with no gap."""
        match node:
            case ast.Name(name) | ast.Constant(str(name)):
                own = {at: f for at, f in enumerate(self._table.features) if f.column == name}
                if own and not any(
                    each.kind == "number" and each.is_number for each in own.values()
                ):
                    return list(map(variable, own))
        return [self.read(node, source, depth + 1)]


def _name_and_start(node: ast.expr, source: Source) -> tuple[str, float]:
    match = _BRACE.fullmatch(source.braces.get(source.place(node), "").rstrip())
    if not match:
        raise source.error("braces hold a name, as in {K}, and may give a start, {K=0.1}.", node)
    try:
        start = math.nan if match[2] is None else float(match[2])
    except ValueError:
        start = math.inf
    if match[2] is not None and not math.isfinite(start):
        raise source.error(f"the start of {match[1]} must be a finite number.", node)
    return match[1], start


def complete_rows(template: Template, table: Table, rows: TrainingRows) -> TrainingRows:
    """Leave out the rows with a gap that the fixed form reads, as a filled one would bias it."""
    read = [
        table.features[index]
        for index in template.form_with(lambda *_: number(0)).variables
        if index >= 0
    ]
    columns = {each.column for each in read if each.kind == "fill_gaps"}
    columns -= {each.column for each in read if each.marks_gaps}
    marks = [
        at for at, each in enumerate(table.features) if each.marks_gaps and each.column in columns
    ]
    is_complete = ~rows.X[marks].any(axis=0)
    if is_complete.all():
        return rows
    message = (
        f"The template reads {sorted(columns)}, and {np.sum(~is_complete)} row(s) have a gap there"
    )
    if not is_complete.any():
        raise ValueError(f"{message}, which is all of them.")
    warn(f"{message}. It is fitted to the others.")
    return rows.take(np.flatnonzero(is_complete))


def wanted_features(text: str) -> set[Hashable]:
    """Give the keys of the features that a template names, and those of their gaps."""
    try:
        keys = keys_in(template_source(text))
    except ValueError:  # Once the columns are known, the error can say more.
        return set()
    return keys | {("missing", key) for key in keys if isinstance(key, str)}
