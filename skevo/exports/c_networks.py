"""Write networks in C as tables of nodes and links, which compile far faster than statements."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from skevo.exports.c_library import c_array
from skevo.exports.features import write_features
from skevo.exports.language import Language
from skevo.exports.predictor import Predictor
from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.weighted_sums import terms_of

_IDENTITY = Function("identity", "a", ("1",))


class _Node(NamedTuple):
    activation: Function
    links: list[tuple[int, float]]  # Each has a source and a weight.
    bias: float


class Networks:
    """Computes in an array `v`, which holds the features and then one output's steps at a time."""

    def __init__(self, c: Language, statements: list[str]) -> None:
        self._c, self._statements = c, statements
        self._nodes: list[str] = []
        self._links: list[str] = []
        self._activations: dict[str, Function] = {}

    def compute(self, predictor: Predictor, outputs: Sequence[str]) -> None:
        """Add the statements that define the variables named in `outputs`."""
        c, statements, n_features = self._c, self._statements, len(predictor.features)
        for slot, (feature, _) in write_features(c, predictor.features, range(n_features)).items():
            value, _ = c.write(feature, c.names)
            statements.append(f"v[{slot}] = {value};")
        steps = dict(enumerate(predictor.steps, n_features))
        nodes = {at: _as_node(step) for at, step in steps.items()}
        size = 0
        for output, last in zip(outputs, list(steps)[-len(outputs) :], strict=True):
            own = _needed(last, steps, nodes)
            slots = {at: slot for slot, at in enumerate([*range(n_features), *own])}
            names = {at: f"v[{slot}]" for at, slot in slots.items()}
            for are_nodes, run in groupby(own, lambda at: nodes[at] is not None):
                if are_nodes:
                    self._propagate({slots[at]: node for at in run if (node := nodes[at])}, slots)
                    continue
                for at in run:
                    value, _ = c.write(steps[at], names)
                    statements.append(f"{names[at]} = {value};")
            statements.append(f"const double {output} = {names[last]};")
            size = max(size, len(slots))
        statements.insert(0, f"double v[{size}];")

    def definitions(self) -> list[str]:
        """Give the activations and the tables."""
        if not self._nodes:
            return []
        c = self._c
        functions = "".join(
            f"static double {name}(double a) {{ return {c.template(function).format('a')}; }}\n"
            for name, function in self._activations.items()
        )
        links = c_array("struct link", "links", [*self._links, "{0, 0}"])  # It must not be empty.
        return [functions, c_array("struct node", "nodes", self._nodes), links]

    def _propagate(self, nodes: dict[int, _Node], slots: dict[int, int]) -> None:
        tables = f"nodes + {len(self._nodes)}, links + {len(self._links)}"
        self._statements.append(f"propagate(v, {min(nodes)}, {max(nodes)}, {tables});")
        number = self._c.number
        for activation, links, bias in nodes.values():
            self._activations[name := f"activate_{activation.name}"] = activation
            self._nodes.append(f"{{{name}, {len(links)}, {number(bias)}}}")
            self._links += [f"{{{slots[source]}, {number(weight)}}}" for source, weight in links]


def _as_node(step: Formula) -> _Node | None:
    """Read a step as an activation of a weighted sum and a bias, if it is one."""
    activation = _IDENTITY
    if step.function and len(step.operands) == 1:
        activation, step = step.function, step.operands[0]
    if step.operator != "add" or step.operands[1].operator != "number":
        return None
    links, pending = [], [step.operands[0]]
    while pending:
        match pending.pop():
            case Formula("add", operands):
                pending += operands[::-1]
            case Formula("dot") as dot:
                links += [(int(source.value), weight.value) for weight, source in terms_of(dot)]
            case Formula("number", _, 0):
                pass
            case _:
                return None
    return _Node(activation, links, step.operands[1].value)


def _needed(last: int, steps: dict[int, Formula], nodes: dict[int, _Node | None]) -> list[int]:
    """List in order the steps that one of them depends on, and itself."""
    needed = {last}
    for at in reversed(steps):
        if at in needed:
            node = nodes[at]
            needed.update([source for source, _ in node.links] if node else steps[at].variables)
    return sorted(needed & steps.keys())
