"""The built-in functions of formulas. To add one, add a row to `BUILT_IN`.

Its kernel, derivative, range, NumPy and C source and SymPy form all follow from that row, and
`function_set` accepts its name. SQL and Excel call it by that name, unless their `templates` in
`exports` say otherwise.
"""

from typing import Any, NamedTuple


class Function(NamedTuple):
    """A function of one argument, `a`, or of two, `a` and `b`.

    Its `value` may call any function of NumPy, or else of `math`, by its bare name. Unless it is a
    wave, it must be monotonic on each side of 0, which is how its range is found.
    """

    name: str
    value: str
    slopes: tuple[str, ...]  # These formulas, of `a`, `b` and the result `out`, are derivatives.
    is_wave: bool = False  # A wave ranges from -1 to 1, and repeats after 2 pi.
    is_odd: bool = False  # If so, a minus sign is written before it and not within it.
    unprotected: str = ""  # If `value` hides a pole, this is the formula that shows it.
    body: Any = None  # A user's function has this `Formula` of built-in ones, and no texts.

    @property
    def arity(self) -> int:
        return len(self.slopes)


BUILT_IN = (
    Function("add", "a + b", ("1", "1")),
    Function("sub", "a - b", ("1", "-1")),
    Function("mul", "a * b", ("b", "a")),
    Function("div", "a / b", ("1 / b", "-out / b")),
    Function("square", "a * a", ("2 * a",)),
    Function("sqrt", "sqrt(a)", ("0.5 / out",)),
    Function("exp", "exp(a)", ("out",)),
    Function("log", "log(a)", ("1 / a",)),
    Function("sin", "sin(a)", ("cos(a)",), is_wave=True),
    Function("cos", "cos(a)", ("-sin(a)",), is_wave=True),
    Function("tanh", "tanh(a)", ("1 - square(out)",), is_odd=True),
    Function("abs", "abs(a)", ("2 * step(a) - 1",)),
    Function("pow", "power(a, b)", ("b * out / a", "out * log(a)")),
    Function("max", "maximum(a, b)", ("1 - step(b - a)", "step(b - a)")),
    Function("min", "minimum(a, b)", ("1 - step(a - b)", "step(a - b)")),
    Function("step", "sign(maximum(a, 0))", ("0",)),
    Function("atan", "arctan(a)", ("1 / (1 + square(a))",), is_odd=True),
    Function("asin", "arcsin(a)", ("1 / sqrt(1 - square(a))",), is_odd=True),
    Function("erf", "erf(a)", ("1.1283791670955126 * exp(-square(a))",), is_odd=True),
    # These two are the protected forms of the PORTS paper.
    Function("pdiv", "where(equal(b, 0), 1, a / b)", ("1 / b", "-out / b"), unprotected="a / b"),
    Function("rlog", "where(equal(a, 0), 0, log(abs(a)))", ("1 / a",), unprotected="log(abs(a))"),
)
BY_NAME = {function.name: function for function in BUILT_IN}

DEFAULT_FUNCTIONS = (
    *("add", "sub", "mul", "div", "square", "sqrt"),
    *("exp", "log", "sin", "cos", "tanh", "abs", "asin"),
)
PAPER_FUNCTIONS = ("add", "sub", "mul", "pdiv", "sin", "cos", "exp", "rlog")
