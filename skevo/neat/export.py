"""A network as NumPy source and as a SymPy expression, computed as `predict` computes it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from skevo.neat.activations import ACTIVATIONS
from skevo.neat.scaling import Scaling
from skevo.neat.wiring import Wiring

if TYPE_CHECKING:
    import sympy

# Python's compiler recurses once for each term of a sum.
_LONGEST_SUM = 50


def python_lines(wiring: Wiring, scaling: Scaling, inputs: Sequence[str]) -> list[str]:
    """Each node is added to `y` at once, and kept only if another hidden node reads it."""
    *hidden, output = _links_by_target(wiring, len(inputs))
    to_output, read_later = dict(output), {source for links in hidden for source, _ in links}
    kept = (len(inputs) + node in read_later for node in range(len(hidden)))
    names = [*inputs, *(f"h{node}" if is_kept else "h" for node, is_kept in enumerate(kept))]
    definitions = [[line] for line in _scaling_lines(scaling, inputs)]
    for node, links in enumerate(hidden):
        terms = [*(f"{weight!r} * {names[source]}" for source, weight in links)]
        first, *others = _chunks([*terms, repr(float(wiring.bias[node]))])
        definitions.append(
            [
                f"z = {' + '.join(first)}".replace("+ -", "- "),
                *(f"z = z + {' + '.join(chunk)}".replace("+ -", "- ") for chunk in others),
                f"{names[len(inputs) + node]} = {ACTIVATIONS[wiring.activation[node]].python}",
            ]
        )
    lines = ["y = 0.0"]
    for slot, definition in enumerate(definitions):
        lines += definition
        if slot in to_output:
            lines.append(f"y = y + {to_output[slot]!r} * {names[slot]}".replace("+ -", "- "))
    return [*lines, f"y = y + {float(wiring.bias[-1])!r}".replace("+ -", "- ")]


def _scaling_lines(scaling: Scaling, inputs: Sequence[str]) -> list[str]:
    lines = []
    for name, (centre, scale, squashed) in zip(inputs, _each(scaling), strict=True):
        scaled = f"({name} - {centre!r}) / {scale!r}".replace("- -", "+ ")
        lines.append(f"{name} = np.arcsinh({scaled})" if squashed else f"{name} = {scaled}")
    return lines


def to_sympy(wiring: Wiring, scaling: Scaling, inputs: Sequence["sympy.Expr"]) -> "sympy.Expr":
    """Nothing is evaluated: SymPy would multiply `(x - 1e9) * w` out, and lose its digits."""
    import sympy

    def add(*terms: Any) -> Any:
        return sympy.Add(*terms, evaluate=False)

    def times(number: float, factor: Any) -> Any:
        return sympy.Mul(sympy.Float(number, 17), factor, evaluate=False)

    values = []
    for column, (centre, scale, squashed) in zip(inputs, _each(scaling), strict=True):
        scaled = times(1 / scale, add(column, sympy.Float(-centre, 17)))
        values.append(sympy.asinh(scaled, evaluate=False) if squashed else scaled)
    for node, links in enumerate(_links_by_target(wiring, len(inputs))):
        terms = [times(weight, values[source]) for source, weight in links]
        bias = sympy.Float(wiring.bias[node], 17)
        is_output = node == len(wiring.bias) - 1
        # The output's bias may dwarf its terms, so it is added last.
        terms = [_nested_sum(terms, add)] if is_output or len(terms) > _LONGEST_SUM else terms
        values.append(ACTIVATIONS[wiring.activation[node]].sympy(sympy, add(*terms, bias)))
    return values[-1]


def _nested_sum(terms: list[Any], add: Callable[..., Any]) -> Any:
    while len(terms) > _LONGEST_SUM:
        terms = [add(*chunk) for chunk in _chunks(terms)]
    return add(*terms)


def _chunks(terms: list[Any]) -> list[list[Any]]:
    return [terms[start : start + _LONGEST_SUM] for start in range(0, len(terms), _LONGEST_SUM)]


def _each(scaling: Scaling) -> list[tuple[float, float, bool]]:
    parts = scaling.centre.tolist(), scaling.scale.tolist(), scaling.squashed.tolist()
    return list(zip(*parts, strict=True))


def _links_by_target(wiring: Wiring, n_inputs: int) -> list[list[tuple[int, float]]]:
    """The sources and weights that lead into each node but the inputs."""
    links: list[list[tuple[int, float]]] = [[] for _ in wiring.bias]
    columns = wiring.source.tolist(), wiring.target.tolist(), wiring.weight.tolist()
    for source, target, weight in zip(*columns, strict=True):
        links[target - n_inputs].append((source, weight))
    return links
