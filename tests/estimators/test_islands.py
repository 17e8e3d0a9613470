"""Islands, and NEAT's members, give the same model on any workers, and keep to the controls."""

import math
import signal
import time

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import skevo
from skevo import NEATClassifier, NEATRegressor, PORTSClassifier, PORTSRegressor, SGPRegressor
from skevo.kernels import workers
from skevo.symbolic import islands
from skevo.symbolic.run import FormulaRun

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (150, 3))
LAW = X[:, 0] * np.sin(X[:, 1] * X[:, 2])
Y = LAW + 0.1 * RNG.normal(size=len(X))
SMALL = {"n_islands": 3, "population_size": 40, "generations": 56, "random_state": 0}

FITS = {
    "search": (PORTSRegressor(**SMALL), Y),
    "exact": (PORTSRegressor(**SMALL), X[:, 0] / X[:, 1]),
    "knowledge": (SGPRegressor(loss="abs(y - prediction)", monotonic_cst=[1, 0, 0], **SMALL), Y),
    "published": (SGPRegressor.published(**SMALL), Y),
    "constants": (PORTSRegressor(template="{a}*x0*sin({k}*x1*x2)", **SMALL), Y),
    "part": (PORTSRegressor(template="x0*{f}(x1, x2) + {b}", **SMALL), Y),
    "classes": (PORTSClassifier(**SMALL), np.digitize(Y, [-1, 1])),
    "members": (NEATRegressor(n_runs=4, patience=3, random_state=0), Y),
    "members of classes": (NEATClassifier(n_runs=4, random_state=0), np.digitize(Y, [-1, 1])),
}


@pytest.fixture
def maps(monkeypatch):
    """The number of items in each round that was sent to workers."""
    maps, send = [], workers.Workers.map

    def counted(self, function, items, shared=None):
        maps.append(len(items))
        return send(self, function, items, shared)

    monkeypatch.setattr(workers.Workers, "map", counted)
    return maps


@pytest.fixture
def on_processes():
    with joblib.parallel_config(backend="loky"):
        yield


@pytest.mark.parametrize("name", FITS)
def test_workers_change_neither_the_fit_nor_its_warm_start(name, maps, on_processes):
    model, y = FITS[name]
    here = clone(model).fit(X, y)
    assert not maps
    away = clone(model).set_params(n_jobs=2).fit(X, y)
    assert maps
    for _ in range(2):
        assert away.to_python() == here.to_python() and away.stop_reason_ == here.stop_reason_
        assert away.history_.equals(here.history_)
        assert away.history_["n_evaluations"].iloc[-1] == away.n_evaluations_
        for each in here, away:
            each.set_params(warm_start=True, generations=len(each.history_) + 3).fit(X, y)


def test_a_large_table_reaches_the_workers_whole(maps):
    big = np.random.default_rng(0).uniform(1, 3, (60_000, 3))
    model = PORTSRegressor(**SMALL).set_params(generations=12, n_islands=2)
    y = big[:, 0] + np.sin(big[:, 1]) + RNG.normal(size=len(big))
    assert clone(model).set_params(n_jobs=2).fit(big, y).formula_ == model.fit(big, y).formula_
    assert maps


def test_an_exact_fit_ends_the_search_in_mid_epoch():
    model = clone(FITS["exact"][0]).fit(X, FITS["exact"][1])
    assert (model.formula_, model.stop_reason_) == ("x0/x1", "exact_fit")
    assert len(model.history_) < 25


def test_one_island_and_default_neat_start_no_process(maps):
    PORTSRegressor(generations=3, n_jobs=2).fit(X, Y)
    NEATRegressor(generations=3, n_jobs=2).fit(X, Y)
    assert not maps


def test_islands_within_a_worker_stay_there():
    count = joblib.delayed(lambda n_jobs: workers.Workers(n_jobs, "processes").count)
    assert joblib.Parallel(2)([count(None), count(2)]) == [1, 1]


def test_the_history_covers_all_islands():
    one, three = (SGPRegressor.published(**SMALL | {"n_islands": n}).fit(X, Y) for n in (1, 3))
    assert len(three.history_) == 56 and three.history_["best_loss"].is_monotonic_decreasing
    assert 2 < three.n_evaluations_ / one.n_evaluations_ < 4
    # The first island has the seed of a single search, and is alone for an epoch.
    assert (three.history_["best_loss"][:25] <= one.history_["best_loss"][:25]).all()
    assert three.pareto_front_["loss"].min() == pytest.approx(
        three.history_["best_loss"].min(), 1e-4
    )


def test_every_island_gets_the_best_tree_after_an_epoch(monkeypatch):
    losses, step = {}, FormulaRun.step

    def noted(run, threads):
        row = step(run, threads)
        losses.setdefault(run, []).append(row["best_loss"])
        return row

    monkeypatch.setattr(FormulaRun, "step", noted)
    SGPRegressor.published(**SMALL | {"generations": 26}).fit(X, Y)
    before, after = np.array(list(losses.values()))[:, -2:].T
    assert before.max() > before.min() * 1.01 and after.max() <= before.min() * (1 + 1e-6)


@pytest.mark.parametrize(("gap", "n_asked"), [(1.0, 3), (1000.0, 2)])
def test_islands_far_behind_the_first_two_polish_nothing(gap, n_asked, monkeypatch):
    places, asked, offers = {}, [], FormulaRun.offers
    standing = property(lambda run: (gap * places.setdefault(run, len(places)), 0.0))
    monkeypatch.setattr(FormulaRun, "standing", standing)
    monkeypatch.setattr(FormulaRun, "offers", lambda *given: asked.append(1) or offers(*given))
    PORTSRegressor(**SMALL | {"generations": 5}).fit(X, Y)
    assert len(asked) == n_asked


@pytest.mark.parametrize("n_islands", [1, 3, 5])
def test_a_stored_model_goes_on_with_any_number_of_islands(n_islands, tmp_path, monkeypatch):
    first = PORTSRegressor(**SMALL | {"generations": 30}).fit(X, Y)
    skevo.save(first, tmp_path / "model.json")
    model = skevo.load(tmp_path / "model.json")
    population, resumed, resume = first._fitted.population, [], FormulaRun.resume
    stored = [each["table"] for each in [population, *population["other_islands"]]]
    monkeypatch.setattr(
        FormulaRun, "resume", lambda *given: (resumed.append(given[2]["table"]), resume(*given))
    )
    model.set_params(warm_start=True, generations=34, n_islands=n_islands).fit(X, Y)
    assert model.history_.iloc[:30].equals(first.history_) and len(model.history_) == 34
    assert model.n_evaluations_ > first.n_evaluations_
    assert resumed == [stored[at % 3] for at in range(n_islands)] and stored[0] != stored[1]


@pytest.mark.parametrize("name", ["search", "members"])
def test_max_time_ends_a_search_on_workers(name, on_processes):
    clone(FITS[name][0]).set_params(n_jobs=2).fit(X, Y)  # This starts them.
    model = clone(FITS[name][0]).set_params(n_jobs=2, generations=None, max_time=1.0)
    model.set_params(**{"patience": None} if name == "members" else {}).fit(X, Y)
    assert model.stop_reason_ == "max_time" and model.score(X, Y) > 0


@pytest.mark.parametrize(
    ("max_time", "children", "count"), [(1.0, [], 1), (1.0, ["a worker"], 2), (60, [], 2)]
)
def test_a_short_max_time_waits_for_no_new_process(max_time, children, count, monkeypatch):
    monkeypatch.setattr(workers, "active_children", lambda: children)
    assert workers.Workers(2, "processes", max_time).count == count


@pytest.mark.parametrize(("seconds", "n_started"), [(0, 1), (10, 3), (math.inf, 9)])
def test_islands_start_only_while_most_of_the_time_is_left(seconds, n_started, monkeypatch):
    started = []
    monkeypatch.setattr(islands, "now", lambda: len(started))
    islands.start_islands(started.append, list(range(9)), seconds)
    assert started == list(range(n_started))


@pytest.mark.parametrize("name", ["search", "part", "members"])
def test_ctrl_c_does_not_wait_for_workers_and_keeps_their_last_report(
    name, monkeypatch, on_processes
):
    rounds = []

    class Interrupted(joblib.Parallel):
        def __call__(self, tasks):
            rounds.append(None)
            if len(rounds) == 2:
                signal.raise_signal(signal.SIGINT)
                time.sleep(1000)
            return super().__call__(tasks)

    monkeypatch.setattr(workers, "Parallel", Interrupted)
    model = clone(FITS[name][0]).set_params(n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert model.stop_reason_ == "interrupted" and len(rounds) == 2
    assert len(model.history_) > 1 and np.isfinite(model.predict(X)).all()
    done = len(model.history_)
    assert (
        len(model.set_params(warm_start=True, generations=done + 2).fit(X, Y).history_) == done + 2
    )


@pytest.mark.parametrize("n_islands", [0, 1.5, "2", 10**6])
def test_a_bad_number_of_islands_is_named(n_islands):
    with pytest.raises(ValueError, match="n_islands"):
        PORTSRegressor(n_islands=n_islands).fit(X, Y)
