"""Upgrade the formulas of format 1, and its populations of trees, to text."""

import numpy as np

from skevo.storage.state import State, require

# A tree's function was its position here, and these are its text and its number of operands.
_OPERATORS = {
    "add": ("({} + {})", 2),
    "sub": ("({} - {})", 2),
    "mul": ("({}*{})", 2),
    "div": ("({}/{})", 2),
    **{name: (name + "({})", 1) for name in ("square", "sqrt", "exp", "log")},
    **{name: (name + "({})", 1) for name in ("sin", "cos", "tanh", "abs")},
    "pdiv": ("pdiv({}, {})", 2),
    "rlog": ("rlog({})", 1),
    "pow": ("({}**{})", 2),
    "neg": ("(-{})", 1),
}
_UNKNOWN_NOISE = {"absolute": np.nan, "relative": 0.0, "degrees_of_freedom": np.inf, "least": 0.0}


def upgrade(model: State, run: State, texts: list[str]) -> tuple[State, State, State]:
    """Give the model, the records and the population. `texts` names the features by position."""
    front = [
        {
            "formula": _formula(entry, texts),
            "loss": float(entry["loss"][0]),
            "digits": [entry["digits"]],
            "criterion": np.nan,
            "noise": _UNKNOWN_NOISE,
        }
        for entry in model["entries"]
    ]
    population = {name: _trees(name, trees, texts) for name, trees in run["lanes"].items()}
    return {"front": front, "chosen": model["chosen"]}, {}, population


def _formula(entry: State, texts: list[str]) -> str:
    leaves = iter(entry["leaves"].tolist())

    def part(operator: str) -> str | tuple[str, int]:
        if operator not in ("number", "variable"):
            return _OPERATORS[operator]
        value = next(leaves)
        require(operator == "number" or 0 <= value < len(texts), "a variable does not exist")
        return f"({value!r})" if operator == "number" else texts[int(value)]

    return _write([part(operator) for operator in entry["operators"].split()])


def _trees(strategy: str, trees: State, texts: list[str]) -> list[str]:
    functions = list(_OPERATORS.values())

    def part(symbol: int, value: float) -> str | tuple[str, int]:
        if symbol >= 0:
            return functions[symbol]
        if symbol == -1:
            return f"({value:.9g})" if np.isfinite(value) else "0"
        feature, is_log = divmod(-2 - symbol, 2)
        scaling = "scaled_log" if is_log else "scaled"
        return texts[feature] if strategy == "plain" else f"{scaling}({texts[feature]})"

    parts = list(map(part, trees["symbols"].tolist(), trees["values"].tolist()))
    ends = np.cumsum(trees["sizes"]).tolist()
    return [_write(parts[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def _write(parts: list[str | tuple[str, int]]) -> str:
    """Write leaves and operators, which are given in prefix order."""
    done: list[str] = []
    for part in reversed(parts):
        if not isinstance(part, str):
            part = part[0].format(*[done.pop() for _ in range(part[1])])
        done.append(part)
    require(len(done) == 1, "a formula is malformed")
    return done[0]
