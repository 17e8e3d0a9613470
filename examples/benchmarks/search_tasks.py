"""Problems over networks for the benchmarks. NEAT's defaults were tuned on none but XOR.

Each fitness is plain Python and calls only `network.activate(row)`, as neat-python's networks can.
"""

import math
import random
from itertools import product

from skevo.search import NetworkProblem


class PlainXOR(NetworkProblem):
    """This is `skevo.search.XOR`, a row at a time."""

    n_inputs, target = 2, 16

    def fitness(self, network):
        cases = [(network.activate(row)[0], row[0] != row[1]) for row in product((0, 1), repeat=2)]
        if all((output >= 0.5) == answer for output, answer in cases):
            return 16
        return (4 - sum(abs(output - answer) for output, answer in cases)) ** 2


class Multiplexer(NetworkProblem):
    """Two address bits choose one of four data bits. The fitness is 64 less the squared error."""

    n_inputs, target = 6, 64
    rows = tuple(product((-1.0, 1.0), repeat=6))

    def fitness(self, network):
        errors = [
            abs(network.activate(row)[0] - (row[2 + 2 * (row[0] > 0) + (row[1] > 0)] > 0))
            for row in self.rows
        ]
        return 64 if max(errors) < 0.5 else 64 - sum(error**2 for error in errors)


class SwingUp(NetworkProblem):
    """Swing a pendulum up with a weak motor, and hold it. The fitness is its mean height."""

    n_inputs, target = 3, 0.8

    def fitness(self, network):
        height = 0.0
        for angle in (math.pi - 0.1, math.pi + 1):
            speed = 0.0
            for _ in range(200):
                (push,) = network.activate((math.cos(angle), math.sin(angle), speed / 8))
                speed = min(max(speed + 0.05 * (15 * math.sin(angle) + 12 * push - 6), -8), 8)
                angle += 0.05 * speed
                height += (1 + math.cos(angle)) / 2
        return height / 400


class Reach(NetworkProblem):
    """Set the two joints of an arm so that its hand comes near each of 20 points."""

    n_inputs, n_outputs, target = 2, 2, -0.06

    def __init__(self):
        rng = random.Random(0)
        self.points = [self.hand(rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8)) for _ in range(20)]

    @staticmethod
    def hand(shoulder, elbow):
        angles = math.pi * shoulder, math.pi * (shoulder + elbow)
        return sum(map(math.cos, angles)) / 2, sum(map(math.sin, angles)) / 2

    def fitness(self, network):
        misses = [math.dist(self.hand(*network.activate(point)), point) for point in self.points]
        return -sum(misses) / len(misses)


class Trap(NetworkProblem):
    """Steer a point, from its position, to a goal behind a cup that opens towards the start.

    The fitness is 2 less the final distance to the goal, so it leads into the cup. The way round
    is worse until it has passed the cup's bottom: the problem is deceptive.
    """

    n_inputs, n_outputs, target = 2, 2, 1.9

    def fitness(self, network):
        x, y = 0.0, -0.2
        for _ in range(25):
            right, up = network.activate((x, y))
            to_x, to_y = x + 0.2 * right - 0.1, y + 0.2 * up - 0.1
            in_cup = 0 < to_y < 0.4 and abs(to_x) < 0.35
            in_wall = in_cup and (to_y > 0.25 or abs(to_x) > 0.2)
            if in_wall or max(abs(to_x), abs(to_y)) > 1:
                break
            x, y = to_x, to_y
        return 2 - math.hypot(x, y - 0.6)
