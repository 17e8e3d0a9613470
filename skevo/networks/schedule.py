"""Evaluate a finished network on many rows, in float64 and within the processor's cache.

Each node becomes one or more instructions, which all add the same number of terms, so that the loop
over the rows keeps its sum in a register. A value's register is reused once it has been read for
the last time, and a long sum takes its terms as soon as they exist, so few registers are in use.
The order of every addition is that of the links.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles, aligned_empty
from skevo.kernels.dispatch import switch
from skevo.kernels.jit import inlined, kernel
from skevo.networks.activations import IDENTITY, VALUES
from skevo.networks.wiring import Wiring

# An instruction has this many terms, as `_execute` spells out. Few nodes have more links.
_N_TERMS = 5
# All instructions run on this many rows before the next ones. It was chosen by timing.
_ROWS_AT_ONCE = 256


class Schedule(NamedTuple):
    """Instructions that each set `target` to `activation(sum(weights * sources) + bias)`.

    The inputs are in the first registers. The next one holds 0, for the terms that are spare.
    """

    sources: NDArray[np.int64]
    weights: Doubles
    bias: Doubles
    activation: NDArray[np.int64]
    target: NDArray[np.int64]
    n_registers: int

    @classmethod
    def of(cls, wiring: Wiring, n_inputs: int) -> Self:
        """Schedule a network whose last node is its one output."""
        instructions = _instructions(wiring, n_inputs)
        sources, weights, bias, activation = map(np.array, zip(*instructions, strict=True))
        registers = _allocate(sources.tolist(), n_inputs + 1)
        target = registers[n_inputs + 1 :]
        return cls(registers[sources], weights, bias, activation, target, int(target.max()) + 1)

    def run(self, inputs: Doubles) -> Doubles:
        """Give the output for an array of shape (n_inputs, n_rows)."""
        output = np.empty(inputs.shape[1])
        registers = aligned_empty(self.n_registers, 2 * min(len(output), _ROWS_AT_ONCE)).view(float)
        registers[len(inputs)] = 0.0
        _run(self, np.require(inputs, float, ["C", "W"]), registers, output)
        return output


class _Instruction(NamedTuple):
    sources: list[int]  # These number the inputs, then 0, and then the instructions' results.
    weights: list[float]
    bias: float
    activation: int


def _instructions(wiring: Wiring, n_inputs: int) -> list[_Instruction]:
    """Cut the nodes' sums into instructions, in the order in which they are to run."""
    sources, weights = wiring.source.tolist(), wiring.weight.tolist()
    # A part of a sum runs right after the last node that it reads, and the last part in its turn.
    parts = []
    for node, links in enumerate(wiring.spans(n_inputs), n_inputs):
        start, stop, ready = links.start, links.start + _N_TERMS, 0
        while stop < links.stop:
            ready = max(ready, *sources[start:stop])
            parts.append((ready, node, start, stop))
            start, stop = stop, stop + _N_TERMS - 1  # The sum so far is one of the next terms.
        parts.append((node, node, start, links.stop))
    instructions: list[_Instruction] = []
    latest = {node: node for node in range(n_inputs)}
    biases, activations = wiring.bias.tolist(), wiring.activation.tolist()
    for ready, node, start, stop in sorted(parts):
        so_far = [node] * (node in latest)
        n_spare = _N_TERMS - len(so_far) - (stop - start)
        read = [latest[source] for source in so_far + sources[start:stop]] + [n_inputs] * n_spare
        factors = [1.0] * len(so_far) + weights[start:stop] + [0.0] * n_spare
        at = node - n_inputs
        ending = (biases[at], activations[at]) if ready == node else (0.0, IDENTITY)
        latest[node] = n_inputs + 1 + len(instructions)
        instructions.append(_Instruction(read, factors, *ending))
    return instructions


def _allocate(sources: list[list[int]], n_fixed: int) -> NDArray[np.int64]:
    """Give each value a register. No instruction writes to one that it reads."""
    last_reader = {value: at for at, values in enumerate(sources) for value in values}
    registers, free = list(range(n_fixed)), list(reversed(range(n_fixed, n_fixed + len(sources))))
    for at, values in enumerate(sources):
        registers.append(free.pop())
        free += [registers[v] for v in set(values) if v >= n_fixed and last_reader[v] == at]
    return np.array(registers)


_execute = switch(
    "_execute(activation, p, q, r, s, t, weights, bias, results)",
    # Starting from 0 leaves the compiler one way to fuse the products, so all rows round alike.
    """\
    wp, wq, wr, ws, wt = weights[0], weights[1], weights[2], weights[3], weights[4]
    for row in range(len(results)):
        a = 0.0 + wp * p[row] + wq * q[row] + wr * r[row] + ws * s[row] + wt * t[row] + bias
        results[row] = {}
    """,
    VALUES,
    "float64",
    inlined,
)


@kernel
def _run(schedule: Schedule, inputs: Doubles, registers: Doubles, output: Doubles) -> None:
    for start in range(0, len(output), _ROWS_AT_ONCE):
        n_rows = min(_ROWS_AT_ONCE, len(output) - start)
        for node in range(len(inputs)):
            for row in range(n_rows):
                registers[node, row] = inputs[node, start + row]
        for at in range(len(schedule.target)):
            read, results = schedule.sources[at], registers[schedule.target[at], :n_rows]
            p, q, r = registers[read[0]], registers[read[1]], registers[read[2]]
            s, t = registers[read[3]], registers[read[4]]
            weights, bias = schedule.weights[at], schedule.bias[at]
            _execute(schedule.activation[at], p, q, r, s, t, weights, bias, results)
        last = schedule.target[len(schedule.target) - 1]
        for row in range(n_rows):
            output[start + row] = registers[last, row]
