import math

import numpy as np
import pytest

from skevo.networks.niching import RULES
from skevo.search import NEAT, PORTS, XOR, DoublePole, NetworkProblem, RoyalTree, evolve, trials
from skevo.search.stalling import RestartPolicy

X = np.linspace(-1, 1, 12)[:, None]


class Parabola(NetworkProblem):
    n_inputs = 1

    def __init__(self, transform=lambda error: -error, **attributes):
        self.transform = transform
        vars(self).update(attributes)

    def fitness(self, network):
        return self.transform(np.abs(network(X) - X**2).mean())


def test_xor_is_solved_in_half_of_the_papers_evaluations():
    runs = trials(XOR(), NEAT(), n_runs=20, population_size=150, random_state=0)
    assert runs.solved.all() and runs.n_evaluations.median() < 2400
    for network in runs.best:
        outputs = network([[0, 0], [0, 1], [1, 0], [1, 1]])
        assert (outputs[:, 0] >= 0.5).tolist() == [False, True, True, False]


def test_the_double_pole_is_balanced_in_half_of_the_papers_evaluations():
    runs = trials(DoublePole(), NEAT(), n_runs=20, population_size=150, random_state=0)
    assert (runs.fitness == 100_000).all() and runs.n_evaluations.median() < 1800


def lagrange(state, force):
    """The same cart and uniform rods, by their mass matrix."""
    mass, half = np.array([0.1, 0.01]), np.array([0.5, 0.05])
    angle, speed, matrix = state[2::2], state[3::2], np.diag([1.11, *(4 / 3 * mass * half**2)])
    matrix[0, 1:] = matrix[1:, 0] = mass * half * np.cos(angle)
    push = force + (mass * half * speed**2 * np.sin(angle)).sum()
    torques = 9.8 * mass * half * np.sin(angle) - 2e-6 * speed
    return np.column_stack([state[1::2], np.linalg.solve(matrix, [push, *torques])]).ravel()


def runge_kutta(state, force, tick=0.01):
    a = lagrange(state, force)
    b = lagrange(state + tick / 2 * a, force)
    c = lagrange(state + tick / 2 * b, force)
    return state + tick / 6 * (a + 2 * b + 2 * c + lagrange(state + tick * c, force))


def test_the_poles_fall_when_mechanics_says():
    population = evolve(DoublePole(), NEAT(), generations=2, random_state=0).population
    lives = set()
    for network in population[::15]:
        state, steps = np.array([0, 0, math.radians(1), 0, 0, 0]), -1
        while abs(state[0]) <= 2.4 and abs(state[2::2]).max() <= math.radians(36):
            force = 20 * network(state / [4.8, 2, 0.52, 2, 0.52, 2])[0] - 10
            state = runge_kutta(runge_kutta(state, force), force)
            steps += 1
        assert DoublePole().fitness(network) == steps
        lives.add(steps)
    assert len(lives) > 5


def test_the_published_operators_solve_the_pole_about_as_the_paper_does():
    runs = trials(DoublePole(n_steps=5000), NEAT.published(), n_runs=10, random_state=0)
    assert runs.solved.all() and 1800 < runs.n_evaluations.mean() < 7200


@pytest.mark.parametrize("niching", RULES)
def test_every_rule_learns_and_accounts_for_its_species(niching):
    result = evolve(Parabola(), NEAT(niching=niching), generations=25, random_state=0)
    sizes = result.species_sizes.groupby("generation")["size"]
    assert result.fitness > -0.04
    assert (sizes.sum() == 150).all() and sizes.size().tolist() == result.history.n_species.tolist()
    assert result.history.n_species.max() > 1


def test_one_target_species_is_no_speciation():
    result = evolve(Parabola(), NEAT(target_species=1), generations=12, random_state=0)
    assert (result.history.n_species == 1).all()


def test_the_sign_and_the_units_of_the_fitness_do_not_matter():
    problems = [
        Parabola(),
        Parabola(lambda error: error * 2.0**-80, maximise=False),
        Parabola(lambda error: 2.0**80 * (4 - error)),
    ]
    results = [evolve(each, NEAT(), generations=8, random_state=0) for each in problems]
    assert results[0].best == results[1].best == results[2].best


@pytest.mark.parametrize("worst", [np.nan, -np.inf, -1.7e308])
def test_a_fitness_that_is_not_finite_ranks_last(worst):
    problem = Parabola(lambda error: worst if error > 0.33 else -error)
    result = evolve(problem, NEAT(), generations=20, random_state=0)
    assert result.fitness > -0.08
    assert result.population_fitness[-1] < -1e308


def test_a_stalled_run_starts_afresh_and_its_best_stays_in_the_population():
    problem = Parabola(lambda error: -max(error, 0.2))
    holds_best = []
    result = evolve(
        problem,
        NEAT(),
        population_size=30,
        callback=lambda so_far: holds_best.append(so_far.population_fitness[0] == so_far.fitness),
        random_state=0,
    )
    restarts = result.history.query("restarted")
    assert len(restarts) and (restarts.mean_size < 4).all() and all(holds_best)
    assert result.history.mean_size[restarts.index + 1].max() < 6
    for settings in {"restart_after": None}, {"population": result.population}:
        later = evolve(problem, NEAT(), population_size=30, random_state=0, **settings)
        assert not later.history.restarted.any()


def test_a_noisy_fitness_is_not_taken_for_a_stalled_one():
    rng = np.random.default_rng(0)
    result = evolve(Parabola(lambda error: rng.normal(-error, 0.03)), NEAT(), random_state=0)
    assert not result.history.restarted.any()
    assert np.median([Parabola().fitness(network) for network in result.population]) > -0.13


def test_patience_doubles_and_outlasts_the_progress():
    def generations_until_due(stall, n_improving):
        for age in range(1000):
            stall.note(-min(age, n_improving))
            if stall.is_due:
                stall.restart()
                return age

    stall = RestartPolicy("auto")
    assert [generations_until_due(stall, n) for n in (2, 2, 80)] == [17, 32, 161]


@pytest.mark.parametrize("max_nodes", [0, 2])
@pytest.mark.parametrize("size", [1, 2, 20])
def test_tiny_populations_and_genomes_work(size, max_nodes):
    problem, method = Parabola(n_outputs=3), NEAT(max_nodes=max_nodes)
    settings = {"generations": 60, "restart_after": 9, "elitism": size - 1, "random_state": 0}
    result = evolve(problem, method, population_size=size, **settings)
    assert max(network.n_hidden for network in result.population) <= max_nodes
    assert problem.fitness(result.best) == result.fitness


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NEAT(niching="crowding"), "niching"),
        (lambda: NEAT(activations=()), "activations"),
        (lambda: NEAT.published(operators="new"), "operators"),
        (lambda: evolve(XOR(), PORTS()), "must be NEAT"),
        (lambda: evolve(RoyalTree(3), NEAT()), "must be PORTS"),
        (lambda: evolve(XOR, NEAT()), "problem must be"),
        (lambda: evolve(XOR(), NEAT(), tournament_size=3), "no tournament_size"),
        (lambda: evolve(XOR(), NEAT(max_nodes=10**12)), "max_nodes"),
        (lambda: evolve(NetworkProblem(), NEAT()), "n_inputs"),
        (lambda: evolve(Parabola(n_outputs=0), NEAT()), "n_outputs"),
        (lambda: evolve(Parabola(output_activation="tanh"), NEAT()), "output_activation"),
        (lambda: evolve(Parabola(target="1"), NEAT()), "target"),
        (lambda: evolve(Parabola(), NEAT.published()), "never negative"),
        (lambda: evolve(XOR(), NEAT(), population=["x"]), r"population\[0\] must be a Network"),
        (lambda: evolve(DoublePole(), NEAT(), population=[xor()]), "n_inputs"),
        (lambda: evolve(XOR(), NEAT(max_nodes=0), population=[xor()]), "max_nodes"),
        (lambda: DoublePole().fitness(xor()), "6 inputs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def xor():
    return evolve(XOR(), NEAT(), random_state=0).best


def test_without_restarts_a_stalled_population_is_kept():
    class Flat(XOR):
        def fitness(self, network):
            return 0.0

    options = {"population_size": 20, "generations": 56, "restart_after": None, "random_state": 0}
    sizes = evolve(Flat(), NEAT(), **options).history["mean_size"]
    assert sizes[50:].min() > 0.7 * sizes[49] > sizes[0]
