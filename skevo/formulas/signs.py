"""Tidy the signs of a formula whose form must otherwise stay as it is."""

from skevo.formulas.formula import Formula, call, number


def with_tidy_signs(formula: Formula) -> Formula:
    """Write a + -2*x as a - 2*x, and -(-2) as 2. No value changes, even by rounding."""
    operands = tuple(map(with_tidy_signs, formula.operands))
    if formula.operator == "neg" and operands[0].operator == "number":
        return number(-operands[0].value)
    if formula.operator in ("add", "sub") and (turned := _without_minus(operands[1])):
        return call("sub" if formula.operator == "add" else "add", operands[0], turned)
    return formula._replace(operands=operands)


def _without_minus(term: Formula) -> Formula | None:
    if term.operator in ("mul", "div") and (first := _without_minus(term.operands[0])):
        return term._replace(operands=(first, term.operands[1]))
    return number(-term.value) if term.operator == "number" and term.value < 0 else None
