"""Start a new piece's constants from the data: scales, the centres of bumps, and frequencies."""

import math

import numpy as np

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper
from skevo.kernels.least_squares import dot
from skevo.kernels.maths import cos, sin
from skevo.kernels.random import Stream, below, normal, uniform
from skevo.symbolic.fitting.design import ROOT_WEIGHT
from skevo.symbolic.fitting.terms import next_joint
from skevo.symbolic.mutation.patterns import Blank
from skevo.symbolic.mutation.probe import Probe, evaluate_node, probed_rows
from skevo.trees.flat import Indices, Nodes
from skevo.trees.program import Columns
from skevo.trees.symbols import ARITY, CONSTANT

# These are rules of thumb.
# A scale or an offset is off its natural size by a log-normal factor with this deviation.
_SCATTER = 1.0
# The periodogram has so many frequencies for each cycle over the range, up to this share of a
# cycle for each row. Most calls stop at so many cycles, since high frequencies are rare.
_OVERSAMPLING, _CYCLES_PER_ROW, _USUAL_CYCLES, _SHARE_OF_FULL_SCANS = 3, 0.48, 12, 0.25
# A centre suits the worst of up to so many rows, and so does this share of the other constants.
_CENTRE_DRAWS, _SHARE_AT_WORST = 60, 0.3


@helper
def start_constants(
    piece: Nodes, blanks: Indices, columns: Columns, probe: Probe, stream: Stream
) -> None:
    """Evaluate a piece from its leaves up, and fill in the constants that `blanks` marks."""
    width, values, phase = probed_rows(columns), probe.piece_values, 0.0
    for position in range(piece[0]["size"] - 1, -1, -1):
        if piece[position]["symbol"] < CONSTANT and ARITY[piece[position]["symbol"]] == 2:
            blank, other = position + 1, next_joint(piece, position)
            blank, other = (other, blank) if blanks[other] else (blank, other)
            if blanks[blank]:
                u = values[other, :width]
                if blanks[blank] == Blank.FREQUENCY:
                    value, phase = _strongest_wave(
                        u, columns[len(columns) + ROOT_WEIGHT], probe, stream
                    )
                else:
                    value = (
                        phase
                        if blanks[blank] == Blank.PHASE
                        else _draw(blanks[blank], u, probe, stream)
                    )
                piece[blank]["value"] = value if abs(value) < 1e30 else 0.7
                evaluate_node(piece, blank, columns, values, probe.library)
        evaluate_node(piece, position, columns, values, probe.library)


@helper
def _draw(blank: int, u: Floats, probe: Probe, stream: Stream) -> float:
    row = below(stream, len(u))
    if blank == Blank.LEVEL:
        return u[row]
    if blank == Blank.CENTRE or uniform(stream) < _SHARE_AT_WORST:
        for _ in range(below(stream, _CENTRE_DRAWS)):
            other = below(stream, len(u))
            row = other if abs(probe.residual[other]) > abs(probe.residual[row]) else row
    if blank == Blank.CENTRE:
        return -u[row]
    factor = math.exp(_SCATTER * normal(stream))
    if blank == Blank.OFFSET:
        return u[row] * factor * (1 if uniform(stream) < 0.75 else -2)
    # A rate may suit the size of its operand, or how much that varies.
    size = abs(u[row] - (u[below(stream, len(u))] if uniform(stream) < 0.3 else 0.0))
    return (2 * below(stream, 2) - 1) * factor / size


@helper
def _strongest_wave(
    u: Floats, root_weight: Floats, probe: Probe, stream: Stream
) -> tuple[float, float]:
    """Find the frequency and the phase of the sine of `u` that the residuals follow most."""
    low, high, signal = u[0], u[0], probe.spare[0, : len(u)]
    for row in range(len(u)):
        low, high = min(low, u[row]), max(high, u[row])
        signal[row] = probe.residual[row] * root_weight[row]
    cycles = _CYCLES_PER_ROW * len(u)
    cycles = cycles if uniform(stream) < _SHARE_OF_FULL_SCANS else min(cycles, _USUAL_CYCLES)
    step, start = 2 * math.pi / (_OVERSAMPLING * (high - low)), uniform(stream)
    most, frequency, phase = -1.0, 0.0, 0.0
    for index in range(1, int(_OVERSAMPLING * cycles)):
        trial = (index + start) * step
        with_sine, with_cosine = _fourier(signal, u, trial, low, probe)
        power = with_sine * with_sine + with_cosine * with_cosine
        if power > most:
            most, frequency, phase = power, trial, math.atan2(with_cosine, with_sine) - trial * low
    return frequency, (phase + math.pi) % (2 * math.pi) - math.pi


@helper
def _fourier(
    signal: Floats, u: Floats, frequency: float, origin: float, probe: Probe
) -> tuple[float, float]:
    sines, cosines = probe.spare[1], probe.spare[2]
    for row in range(len(signal)):
        angle = np.float32(frequency) * (u[row] - np.float32(origin))
        sines[row], cosines[row] = sin(angle), cos(angle)
    return float(dot(signal, sines)), float(dot(signal, cosines))
