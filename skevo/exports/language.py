"""What C, SQL and Excel must each provide, so that a model's features can be written in them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar

from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.functions import Function
from skevo.formulas.printing import ATOM, Printer, bracketed
from skevo.tables.table import Table

FLOOR = Function("floor", "floor(a)", ("0",))
MOD = Function("mod", "fmod(a, b)", ("1", "0"))  # It is used on whole numbers from 0 only.


class Verbatim(Function):
    """A function whose `value` is a template in the language that is being written."""


class Match(Enum):
    """How a cell is compared with a spelling of a category."""

    AS_IS = auto()
    TRIMMED = auto()
    FOLDED = auto()  # The cell is trimmed, and its letters from A to Z are put in lower case.


class Language(Printer, ABC):
    """A printer that also reads cells. A method that gives text gives what needs no brackets.

    Users' text is never part of a template. It enters a formula as a `leaf`.
    """

    title: ClassVar[str]
    clip: ClassVar[str]  # This template keeps {0} between {1} and {2}.
    spells_floats: ClassVar[bool] = True  # If so, the number 3 may reach it as the text "3.0".

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names: list[str] = []

    def leaf(self, text: str) -> Formula:
        """Make a variable that stands for a text."""
        self.names.append(text)
        return variable(len(self.names) - 1)

    def text_of(self, formula: Formula) -> str:
        """Write a formula of leaves."""
        return bracketed(self.write(formula, self.names))

    def reusable_text(self, text: str) -> str:
        return self.keep((text, ATOM))[0]

    def reusable_leaf(self, formula: Formula) -> Formula:
        """Make a leaf of a value that may be read repeatedly."""
        return self.leaf(bracketed(self.keep(self.write(formula, self.names))))

    def checked(self, text: str) -> str:
        """Refuse a name, a category or a label that no source file can hold."""
        if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
            raise ValueError(
                f"{self.title} cannot hold {text!r}, which has a NUL or is not valid Unicode. "
                "Respell it and fit again, or use to_python()."
            )
        return text

    def pick(self, code: str, values: Sequence[float]) -> str:
        """Give `values[code + 1]`, for a code from -1."""
        return self.look_up(code, dict(enumerate(values, -1)))

    @abstractmethod
    def cell(self, position: int) -> str:
        """Read a column of numbers, or one of durations as seconds."""

    @abstractmethod
    def date(self, position: int) -> dict[str, Formula]:
        """Read a date as its `instant` or its `clock`, and any other quantity of `calendar`."""

    @abstractmethod
    def missing(self, position: int) -> str:
        """Give 1 for a gap in numbers, dates or durations, and otherwise 0."""

    @abstractmethod
    def filled(self, position: int, value: Formula, fill: float) -> Formula:
        """Give a value that is computed from a column, or `fill` where that has a gap."""

    @abstractmethod
    def look_up(self, key: str, values: Mapping[float, float]) -> str:
        """Give the value of a number, or 0 if it has none."""

    @abstractmethod
    def look_up_text(self, position: int, match: Match, values: Mapping[str, float]) -> str:
        """Give the value of a column's text, or 0 if it has none. A gap is the empty text."""

    @abstractmethod
    def stairs(self, key: str, edges: Sequence[float], values: Sequence[float]) -> str:
        """Give `values[i]`, where i of the sorted edges are at or below the key."""


def written(template: str, *operands: Formula | float) -> Formula:
    """Make a call that is printed by the given template."""
    return call(Verbatim("written", template, ("",) * len(operands)), *operands)


def plain_labels(classes: Any) -> list[Any]:
    """Give each class as a Python number, or else as text."""
    labels = list(map(str, classes)) if classes.dtype.kind in "mM" else classes.tolist()
    return [each if isinstance(each, int | float) else str(each) for each in labels]
