import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from skevo import NEATRegressor
from skevo.datasets import load_auto_mpg, load_housing
from skevo.networks.niching import RULES

SMALL = [
    NEATRegressor(n_runs=3, generations=10, patience=None, random_state=0),
    NEATRegressor.published(population_size=30, generations=10, random_state=0),
]
both_modes = pytest.mark.parametrize("model", SMALL, ids=["default", "published"])


def test_the_default_is_accurate_on_real_data():
    X, y = load_auto_mpg(return_X_y=True)
    folds = KFold(3, shuffle=True, random_state=0)
    errors = cross_val_predict(NEATRegressor(random_state=0), X, y, cv=folds) - y
    assert np.sqrt(np.mean(errors**2)) < 2.9  # linear regression has 3.4


def test_the_few_columns_that_matter_are_found_among_many():
    X, y = make_friedman1(900, 150, noise=1, random_state=0)
    assert (
        NEATRegressor(n_runs=4, random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.88
    )


def test_a_linear_law_is_exact_also_on_skewed_columns():
    X = np.random.default_rng(0).lognormal(size=(200, 3))
    model = NEATRegressor(random_state=0).fit(X, X @ [1, -2, 3])
    assert (model.stop_reason_, model.network_.n_hidden) == ("exact_fit", 0)
    assert model.predict(10 * X) == pytest.approx(10 * X @ [1, -2, 3], abs=1e-3)


def test_on_noise_it_stops_early_and_does_no_worse_than_ridge():
    X, y = np.split(np.random.default_rng(0).normal(size=(1200, 6)), [5], axis=1)
    train, test = (X[:200], y[:200, 0]), (X[200:], y[200:, 0])
    model = NEATRegressor(random_state=0).fit(*train)
    assert model.stop_reason_ == "no_improvement"
    assert model.score(*test) > RidgeCV().fit(*train).score(*test) - 0.02


def test_repeated_rows_do_not_hide_what_can_be_learned():
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, (300, 2))
    y = (X[:, 0] * X[:, 1] > 0) ^ (rng.random(300) < 0.2)
    assert NEATRegressor(n_runs=4, random_state=0).fit(X, y).score(X, y) > 0.15


def test_without_validation_best_loss_is_the_training_loss_of_the_model(table):
    X, y = table
    for model in clone(SMALL[0]).set_params(validation_fraction=0), clone(SMALL[1]):
        loss = np.mean((model.fit(X, y).predict(X) - y) ** 2)
        assert model.history_["best_loss"].iloc[-1] == pytest.approx(loss, rel=1e-4)


@both_modes
@pytest.mark.parametrize("niching", RULES)
@pytest.mark.parametrize("threshold", [0.01, 3, 100, "auto"])
def test_the_population_keeps_its_size(table, model, niching, threshold):
    model = clone(model).set_params(niching=niching, compatibility_threshold=threshold)
    totals = model.fit(*table).species_sizes_.groupby(["generation", "run"])["size"].sum()
    assert totals.tolist() == [model.population_size] * (10 * model.n_runs)


@pytest.mark.parametrize("niching", RULES)
def test_a_flat_fitness_leads_to_wipes_and_not_to_extinction(niching):
    # Without features, and without mutation of structure, the best bias is soon found.
    model = NEATRegressor.published(population_size=20, niching=niching, random_state=0)
    model.set_params(add_node_probability=0, compatibility_threshold=0.05)
    sizes = model.fit([[0], [0], [1], [1]], [0, 1, 0, 1]).species_sizes_
    assert (sizes.groupby("generation")["size"].sum() == 20).all()
    labels = sizes.groupby("generation")["species"]
    assert (labels.min() > labels.max().shift()).any()


@pytest.mark.parametrize("n_columns", [2, 100])
@pytest.mark.parametrize(("size", "target"), [(10, 3), (40, 8)])
def test_the_number_of_species_settles_near_its_target(n_columns, size, target):
    X = np.random.default_rng(0).normal(size=(150, n_columns))
    model = NEATRegressor(population_size=size, target_species=target, n_runs=2, generations=20)
    model.set_params(patience=None, random_state=0).fit(X, np.sin(2 * X[:, 0]) + X[:, 1])
    assert model.history_["n_species"][5:].mean() == pytest.approx(target, rel=0.25)


def test_niching_orders_the_species_as_in_the_paper():
    X, y = load_housing(return_X_y=True)
    models = [NEATRegressor.published(niching=rule, random_state=0) for rule in RULES[:3]]
    standard, rank, topology = (m.fit(X, y).history_["n_species"].mean() for m in models)
    assert standard > rank > topology


def test_niching_governs_the_default_mode_too(table):
    fits = [clone(SMALL[0]).set_params(niching=rule).fit(*table) for rule in RULES]
    assert len({tuple(model.history_["largest_species"]) for model in fits}) == len(RULES)


@both_modes
@pytest.mark.parametrize("change", [{}, {"loss": "absolute_error"}, {"max_samples": 50}])
def test_a_warm_start_goes_on_exactly_where_it_stopped(table, model, change):
    model = clone(model).set_params(**change)
    first = pickle.dumps(clone(model).set_params(generations=4, warm_start=True).fit(*table))
    resumed = pickle.loads(first).set_params(generations=10).fit(*table)
    assert resumed.history_.equals(model.fit(*table).history_)
    assert resumed.species_sizes_.equals(model.species_sizes_)
    assert resumed.to_python() == model.to_python()


@pytest.mark.parametrize(
    "change",
    [
        {"n_runs": 2},
        {"population_size": 10},
        {"max_nodes": 1},
        {"training_steps": 0, "n_candidates": 0},
    ],
)
def test_a_warm_start_names_what_cannot_change(table, change):
    model = clone(SMALL[0]).set_params(warm_start=True).fit(*table)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(generations=12, **change).fit(*table)


@both_modes
def test_threads_share_the_work_without_changing_the_result(model):
    X, y = make_friedman1(9000, random_state=0)
    one, two = (clone(model).set_params(n_jobs=n, generations=4).fit(X, y) for n in (1, 2))
    assert (one.predict(X) == two.predict(X)).all()


def test_the_network_carries_the_column_names():
    X, y = load_auto_mpg(return_X_y=True)
    nodes = clone(SMALL[0]).fit(X, y).network_.nodes
    assert nodes.query("kind == 'input'")["name"].tolist() == X.columns.tolist()


def test_max_samples_is_the_documented_default():
    assert NEATRegressor().max_samples == 4096


def test_a_stored_model_takes_a_few_bytes_for_each_gene():
    model = NEATRegressor(population_size=10, n_runs=4, random_state=0)
    model.fit(*load_housing(return_X_y=True))
    n_genes = sum(each["genomes"]["sizes"].sum() for each in model._fitted.population["members"])
    assert len(pickle.dumps(model)) < 7 * n_genes  # A gene has 14 bytes.
