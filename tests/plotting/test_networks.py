from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skevo import NEATRegressor
from skevo.plotting.networks import plot_network, plot_species
from skevo.search import NEAT, NetworkProblem, evolve

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def fit(model, names):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, len(names))), columns=names)
    return model.set_params(random_state=0).fit(X, np.sin(2 * X.iloc[:, 0]) + X.sum(axis=1))


def overlaps(ax):
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    return sum(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_small_network_shows_every_weight_and_names_as_plain_text():
    names = [r"$\nonsense{$", "a_b", "c"]
    model = fit(NEATRegressor.published(generations=60), names)
    ax = plot_network(model)
    weights = [f"{weight:.3g}" for weight in model.network_.links["weight"]]
    assert sorted(text.get_text() for text in ax.texts) == sorted([*weights, *names, "y"])
    assert overlaps(ax) == 0


def test_a_large_network_shows_its_strongest_part_and_says_so():
    model = fit(NEATRegressor(n_runs=4, validation_fraction=0), [f"c{i}" for i in range(30)])
    ax = plot_network(model)
    assert f"of {model.complexity_:,} links" in ax.get_title()
    assert len(ax.texts) == 21
    assert overlaps(ax) == 0


@pytest.mark.parametrize("plot", [plot_network, plot_species])
def test_a_constant_model_is_drawn_on_the_given_axes(plot):
    ax = plt.subplots()[1]
    assert plot(NEATRegressor().fit([[0], [1]], [3, 3]), ax) is ax
    ax.figure.canvas.draw()


def test_species_fill_the_population_in_every_generation():
    model = fit(NEATRegressor.published(population_size=50, generations=20), ["a", "b"])
    ax = plot_species(model)
    assert ax.images[0].get_array().shape[:2] == (50, 20)
    assert ax.lines[0].get_ydata().tolist() == model.history_["n_species"].tolist()


def test_a_rule_is_drawn_with_its_thresholds():
    X = np.random.default_rng(0).random((1000, 3))
    model = NEATRegressor(n_runs=4, generations=2, random_state=0).fit(X, (X > 0.4).all(axis=1))
    legend = plot_network(model).get_legend()
    assert {"ramp", "relu"} <= {text.get_text() for text in legend.get_texts()}


def test_a_search_draws_its_best_network_with_every_output_on_the_right_and_its_species():
    class Spread(NetworkProblem):
        n_inputs, n_outputs = 2, 3

        def fitness(self, network):
            return -abs(network([[-1, 0], [0, 0], [1, 0]]) - np.eye(3)).sum()

    result = evolve(Spread(), NEAT(), population_size=30, generations=12, random_state=0)
    assert result.best.n_hidden
    for model in result, result.best:
        places = {text.get_text(): text.get_position() for text in plot_network(model).texts}
        assert [places[f"y{index}"][0] for index in range(3)] == [1.02] * 3
    assert plot_species(result).lines[0].get_ydata().tolist() == result.history.n_species.tolist()
