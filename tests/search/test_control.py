"""What steers a run, for trees and networks alike."""

import os
import pickle
import signal
from fractions import Fraction
from itertools import pairwise
from typing import ClassVar

import joblib
import numpy as np
import pytest

from skevo.search import NEAT, PORTS, SGP, XOR, NetworkProblem, Problem, RoyalTree, evolve, trials

SMALL = {"population_size": 20, "random_state": 0}


def problems():
    """Local classes are sent whole to workers, which cannot import this module."""

    class Watched:
        """Notes each fitness, and calls `mishap` in place of the one after the first `n_good`."""

        def __init__(self, n_good=None, mishap=None, target=None):
            self.n_good, self.mishap, self.target, self.seen = n_good, mishap, target, []

        def fitness(self, individual):
            if len(self.seen) == self.n_good:
                return self.mishap()
            self.seen.append(self.measure(individual))
            return self.seen[-1]

    class Gold(Watched, Problem):
        symbols: ClassVar = {"pair": 2, "wrap": 1, "gold": 0, "lead": 0}
        max_depth = 7

        def measure(self, tree):
            return sum(part.symbol == "gold" for part in tree.walk())

    class Peak(Watched, NetworkProblem):
        n_inputs, output_activation = 1, "identity"

        def measure(self, network):
            left, middle, right = network([[-1], [0], [1]])[:, 0]
            return middle - max(left, right)

    return Gold, Peak


Gold, Peak = problems()


@pytest.fixture(params=[(Gold, SGP()), (Peak, NEAT())], ids=["trees", "networks"])
def kind(request):
    return request.param


def fail():
    raise LookupError("no such thing")


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("target", [None, 9])
def test_networks_count_every_call_of_the_fitness(cache, target):
    problem = Peak(target=target)
    result = evolve(problem, NEAT(), generations=30, cache=cache, **SMALL)
    assert result.n_evaluations == len(problem.seen) and result.solved == bool(target)
    assert (result.n_evaluations == 600) == (not cache and not target)
    plain = evolve(Peak(target=target), NEAT(), generations=30, **SMALL)
    assert result.best == plain.best


def test_a_callback_sees_each_generation_and_can_stop_the_run(kind):
    seen = []

    def callback(so_far):
        seen.append(so_far)
        return so_far.generation == 3 or "Only True stops it."

    result = evolve(kind[0](), kind[1], callback=callback, **SMALL)
    assert (result.stop_reason, result.n_evaluations) == ("callback", 80)
    for generations, so_far in enumerate(seen, 1):
        shorter = evolve(kind[0](), kind[1], generations=generations, **SMALL)
        assert so_far.population == shorter.population and so_far.history.equals(shorter.history)


def test_a_callback_may_change_the_target(kind):
    problem = kind[0](target=1e9)
    result = evolve(problem, kind[1], callback=lambda _: setattr(problem, "target", 0), **SMALL)
    assert (result.stop_reason, result.generation) == ("solved", 1)


def test_max_time_ends_a_run_within_a_generation(kind, monkeypatch):
    problem = kind[0]()
    for module in "runs", "scoring":
        monkeypatch.setattr(f"skevo.search.{module}.now", lambda: float(len(problem.seen)))
    result = evolve(problem, kind[1], generations=None, max_time=47, **SMALL)
    assert (result.stop_reason, result.n_evaluations, result.generation) == ("max_time", 47, 2)
    assert result.fitness == max(problem.seen)
    assert np.isnan(result.population_fitness).tolist() == [False] * 7 + [True] * 13


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_no_time_still_gives_a_result(kind, n_jobs):
    with joblib.parallel_config(backend="threading"):
        assert evolve(kind[0](), kind[1], max_time=0, n_jobs=n_jobs).n_evaluations == 1
    assert evolve(RoyalTree(5), PORTS(), max_time=0, **SMALL).n_evaluations == 20


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize(
    ("mishap", "raised", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt, "sys.last_value.result"),
        (fail, LookupError, "no such thing"),
        (lambda: None, TypeError, "one real number, not None"),
        (lambda: "1.5", TypeError, "one real number, not '1.5'"),
        (lambda: np.ones(2), TypeError, "one real number, not array"),
        (lambda: np.complex128(1j), TypeError, "one real number"),
    ],
    ids=["interrupt", "error", "None", "text", "array", "complex"],
)
def test_a_mishap_propagates_with_the_best_so_far(kind, mishap, raised, message, cache):
    problem = kind[0](47, mishap)
    with pytest.raises(raised, match=message) as caught:
        evolve(problem, kind[1], cache=cache, **SMALL)
    result = caught.value.result
    assert result.stop_reason == ("interrupt" if raised is KeyboardInterrupt else "error")
    assert (result.n_evaluations, len(result.population)) == (47, 20)
    assert problem.measure(result.best) == result.fitness == max(problem.seen)
    assert raised is KeyboardInterrupt or caught.value.individual in result.population


def test_a_mishap_at_once_or_in_a_callback(kind):
    with pytest.raises(LookupError) as caught:
        evolve(kind[0](0, fail), kind[1], **SMALL)
    assert caught.value.result is None
    with pytest.raises(LookupError) as caught:
        evolve(kind[0](), kind[1], callback=lambda so_far: fail(), **SMALL)
    assert caught.value.result.n_evaluations == 20


def test_an_interrupt_in_a_restart_keeps_the_generation_before():
    class Interrupted(RoyalTree):
        def create(self, *arguments):
            super().create(*arguments)
            if seen:
                raise KeyboardInterrupt

    seen = []
    for seed in range(4):
        seen.clear()
        with pytest.raises(KeyboardInterrupt) as caught:
            settings = {"population_size": 9, "restart_after": 1, "random_state": seed}
            evolve(Interrupted(5), SGP(), callback=seen.append, **settings)
        assert caught.value.result.population == seen[-1].population


def test_interrupted_trials_keep_the_finished_runs(kind):
    with pytest.raises(KeyboardInterrupt) as caught:
        problem = kind[0](90, lambda: signal.raise_signal(signal.SIGINT))
        trials(problem, kind[1], generations=2, **SMALL)
    assert caught.value.runs.equals(trials(kind[0](), kind[1], n_runs=2, generations=2, **SMALL))


@pytest.mark.parametrize("number", [1, True, np.float32(1), np.ones(1), np.True_, Fraction(1)])
def test_any_real_number_is_a_fitness(kind, number):
    assert evolve(kind[0](0, lambda: number), kind[1], generations=1, **SMALL).fitness == 1


def test_a_run_goes_on_from_its_population(kind):
    first = evolve(kind[0](), kind[1], generations=4, **SMALL)
    first, problem = pickle.loads(pickle.dumps(first)), kind[0]()
    fitness = [problem.measure(each) for each in first.population]
    assert fitness == first.population_fitness.tolist() == sorted(fitness, reverse=True)
    later = evolve(problem, kind[1], population=first.population, generations=15, random_state=1)
    assert problem.seen[:20] == fitness and len(later.population) == 20
    assert later.fitness > first.fitness
    filled = evolve(problem, kind[1], population=[later.best], generations=1, **SMALL)
    assert filled.best == later.best and len(set(filled.population)) > 5


@pytest.mark.parametrize("case", [(Gold, SGP()), (Gold, PORTS()), (Peak, NEAT())], ids=range(3))
def test_the_elite_pass_into_the_next_generation(case):
    seen = []
    evolve(case[0](), case[1], elitism=6, generations=10, callback=seen.append, **SMALL)
    for before, after in pairwise(seen):
        assert set(before.population[:6]) <= set(after.population)
        assert len(after.population) == 20


@pytest.mark.parametrize("cache", [False, True])
def test_workers_do_not_change_a_run(kind, cache):
    one, two = (evolve(kind[0](target=9), kind[1], cache=cache, n_jobs=n, **SMALL) for n in (1, 2))
    assert one.solved and one.history.equals(two.history) and one.population == two.population


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_other_back_ends_do_not_change_a_run(backend):
    one = evolve(XOR(), NEAT(), random_state=0)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        two = evolve(XOR(), NEAT(), random_state=0)
    assert one.solved and one.history.equals(two.history) and one.population == two.population


def test_an_error_that_does_not_unpickle_keeps_its_message(kind):
    class OddError(Exception):
        def __init__(self, what, how):
            super().__init__(f"{what} {how}")

    def fail():
        raise OddError("it", "diverged")

    with pytest.raises(RuntimeError, match="OddError: it diverged") as caught:
        evolve(kind[0](0, fail), kind[1], n_jobs=2, **SMALL)
    assert caught.value.individual is not None


def test_a_few_founders_are_joined_by_a_whole_population(kind):
    best = evolve(kind[0](), kind[1], generations=1, **SMALL).best
    assert len(evolve(kind[0](), kind[1], population=[best], generations=1).population) >= 150


def test_the_other_spelling_of_maximise_is_refused(kind):
    problem = kind[0]()
    problem.maximize = False
    with pytest.raises(ValueError, match="Spell it maximise"):
        evolve(problem, kind[1])


def test_the_fitness_runs_on_other_processes_and_its_errors_come_back(kind):
    parent = os.getpid()

    class Remote(kind[0]):
        def fitness(self, individual):
            if self.measure(individual) > 8:
                raise LookupError(os.getpid() != parent)
            return self.measure(individual)

    errors = []
    for n_jobs in 1, 2:
        with pytest.raises(LookupError) as caught:
            evolve(Remote(), kind[1], n_jobs=n_jobs, **SMALL)
        errors.append(caught.value)
    one, two = errors
    assert (one.args, two.args) == ((False,), (True,))
    assert one.individual == two.individual and one.result.history.equals(two.result.history)
    assert "in fitness" in "".join(two.__notes__)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"elitism": 20}, "elitism must be an integer from 0 to 19"),
        ({"max_time": -1}, "max_time"),
        ({"generations": 0}, "generations"),
        ({"restart_after": "never"}, "restart_after"),
        ({"callback": [print]}, "callback"),
        ({"population": "gold"}, "population must be a list"),
        ({"population": ["gold"] * 21}, "more than population_size"),
        ({"population": [3]}, "not 3"),
    ],
)
def test_bad_settings_are_named(kind, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evolve(kind[0](), kind[1], **SMALL, **settings)
