"""Balance two poles of different lengths on one cart (Wieland, 1991), knowing the velocities."""

import math

import numpy as np

from skevo.checks.parameters import check_integer, check_real
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.networks.firing import fire
from skevo.networks.genome import Genes
from skevo.search.network import Network
from skevo.search.network_problem import NetworkProblem

# All are in SI units, and as in Stanley and Miikkulainen's experiment.
_GRAVITY, _CART_MASS, _HINGE_FRICTION, _LARGEST_FORCE = -9.8, 1.0, 2e-6, 10.0
_LONG_POLE, _SHORT_POLE = (0.1, 0.5), (0.01, 0.05)  # Each is a mass, and half of a length.
_TRACK_END, _FALLEN = 2.4, math.radians(36)
_TICK, _TICKS_PER_STEP = 0.01, 2  # The network sets the force at every second tick.
# The state is the position and the velocity of the cart, the long pole and the short pole. The
# network gets it divided by these.
_SCALES = np.array([4.8, 2.0, 0.52, 2.0, 0.52, 2.0])
# Each stage of the classical Runge-Kutta method looks so far into a tick, and has such a weight.
_REACHES, _WEIGHTS = np.array([0, 0.5, 0.5, 1]), np.array([1, 2, 2, 1]) / 6


class DoublePole(NetworkProblem):
    """Double pole balancing with velocities, as Stanley and Miikkulainen set it.

    Poles of 1 m and 0.1 m stand on a cart, on a track of 4.8 m. Every 0.02 s the network reads
    the position and velocity of all three, and its output, from 0 to 1, pushes the cart with
    -10 to 10 N. The fitness is the number of steps before a pole leans by more than 36 degrees or
    the cart leaves the track.

    Parameters
    ----------
    n_steps : int, default=100_000
        So many steps solve the problem.
    initial_angle : float, default=1.0
        The long pole starts at rest at so many degrees, and the short one upright.
    """

    n_inputs = 6

    def __init__(self, n_steps: int = 100_000, initial_angle: float = 1.0) -> None:
        self.target = self.n_steps = check_integer("n_steps", n_steps, 1)
        self.initial_angle = check_real("initial_angle", initial_angle, -36, 36)

    def __repr__(self) -> str:
        return f"DoublePole(n_steps={self.n_steps}, initial_angle={self.initial_angle})"

    def fitness(self, network: Network) -> float:
        if (network.n_inputs, network.n_outputs) != (6, 1):
            raise ValueError(f"The double pole needs 6 inputs and 1 output, unlike {network}.")
        state, scratch = np.zeros(6), np.zeros((3, 6))
        state[2] = math.radians(self.initial_angle)
        return float(_balance(network._genome, network._slots(), state, scratch, int(self.n_steps)))


@kernel
def _balance(genome: Genes, values: Doubles, state: Doubles, scratch: Doubles, n_steps: int) -> int:
    for step in range(n_steps):
        for index in range(len(state)):
            values[1 + index] = state[index] / _SCALES[index]
        fire(genome, values)
        force = _LARGEST_FORCE * min(max(2 * values[len(values) - 1] - 1, -1.0), 1.0)
        for _ in range(_TICKS_PER_STEP):
            _tick(state, force, scratch)
        if not (abs(state[0]) <= _TRACK_END and max(abs(state[2]), abs(state[4])) <= _FALLEN):
            return step
    return n_steps


@helper
def _tick(state: Doubles, force: float, scratch: Doubles) -> None:
    start, probe, rates = scratch[0], scratch[1], scratch[2]
    for index in range(len(state)):
        start[index] = state[index]
    for stage in range(len(_WEIGHTS)):
        for index in range(len(state)):
            probe[index] = start[index] + _REACHES[stage] * _TICK * rates[index]
        _differentiate(probe, force, rates)
        for index in range(len(state)):
            state[index] += _WEIGHTS[stage] * _TICK * rates[index]


@helper
def _differentiate(state: Doubles, force: float, rates: Doubles) -> None:
    long_force, long_mass, long_turn, long_lag = _pole(state[2], state[3], *_LONG_POLE)
    short_force, short_mass, short_turn, short_lag = _pole(state[4], state[5], *_SHORT_POLE)
    cart = (force + long_force + short_force) / (_CART_MASS + long_mass + short_mass)
    rates[0], rates[1] = state[1], cart
    rates[2], rates[3] = state[3], long_turn - long_lag * cart
    rates[4], rates[5] = state[5], short_turn - short_lag * cart


@helper
def _pole(
    angle: float, speed: float, mass: float, half: float
) -> tuple[float, float, float, float]:
    """Give a pole's effective force and mass, and two parts of its angular acceleration.

    The first is that on a cart at rest, and the second what each m/s² of the cart takes from it.
    """
    sine, cosine = math.sin(angle), math.cos(angle)
    drag = _HINGE_FRICTION * speed / (mass * half) + _GRAVITY * sine
    force = mass * (half * speed**2 * sine + 0.75 * cosine * drag)
    return force, mass * (1 - 0.75 * cosine**2), -0.75 * drag / half, 0.75 * cosine / half
