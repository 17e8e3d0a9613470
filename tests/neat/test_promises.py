"""What is shown is what predicts; finite input gives finite predictions; units do not matter."""

import warnings

import numpy as np
import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skevo import NEATRegressor
from skevo.networks.activations import NAMES

quick = settings(max_examples=12, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)
units = st.sampled_from([(1, 0), (1e-12, 0), (1e12, 0), (-3, 7), (1, 1e9)])


@st.composite
def models(draw):
    options = {
        "random_state": draw(seeds),
        "n_runs": draw(st.integers(1, 3)),
        "activations": tuple(draw(st.sets(st.sampled_from(NAMES), min_size=1))),
    }
    if draw(st.booleans()):
        return NEATRegressor(generations=4, **options)
    rates = {"add_node_probability": 0.3, "add_link_probability": 0.3}
    return NEATRegressor.published(population_size=20, generations=15, **rates, **options)


def by_sympy(model, X):
    return sympy.lambdify(sympy.symbols(f"x:{X.shape[1]}"), model.to_sympy())(*X.T)


def by_source(model, X):
    names = {}
    exec(model.to_python(), names)
    return names["predict"](X)


@quick
@given(model=models(), x_unit=units, y_scale=st.sampled_from([1, 1e-12, 1e12]))
@example(model=NEATRegressor(generations=4, n_runs=2, random_state=0), x_unit=(1, 1e9), y_scale=1)
def test_exports_agree_with_predict(table, model, x_unit, y_scale):
    X, y = table
    model.fit(X * x_unit[0] + x_unit[1], y * y_scale)
    new = np.vstack([X, -3 * X, np.zeros((1, 3))]) * x_unit[0] + x_unit[1]
    for export in by_sympy, by_source:
        assert abs(export(model, new) - model.predict(new)).max() < 1e-9 * y.std() * y_scale


def test_exports_split_long_sums():
    X = np.random.default_rng(0).normal(size=(30, 120))
    model = NEATRegressor.published(population_size=4, generations=2, random_state=0).fit(
        X, X[:, 0]
    )
    for export in by_sympy, by_source:
        assert export(model, X) == pytest.approx(model.predict(X), abs=1e-9)


@quick
@given(model=models())
def test_the_tables_of_nodes_and_links_are_the_model(kit, table, model):
    X, y = table
    network = model.fit(X, y).network_
    values, links = {}, network.links
    for node in network.nodes.itertuples():
        if node.kind == "input":
            z = (X[:, int(node.name[1:])] - node.centre) / node.scale
        else:
            into = links[links["target"] == node.name].itertuples()
            z = node.bias + sum(link.weight * values[link.source] for link in into)
        values[node.name] = kit.functions[node.activation](z)
    assert values["y"].clip(*network.limits) == pytest.approx(model.predict(X), abs=1e-9)
    assert model.complexity_ == len(links)


@quick
@given(model=models(), row=st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3))
def test_finite_input_gives_finite_predictions(table, model, row):
    model.fit(*table)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isfinite(model.predict(table[0] * 1e6)).all()
        warnings.filterwarnings("ignore", "The model is undefined")
        assert np.isfinite(model.predict([row])).all()


@quick
@given(seed=seeds, column=st.integers(0, 3), unit=units)
def test_units_do_not_matter(table, seed, column, unit):
    def score(data):
        model = NEATRegressor(generations=20, n_runs=4, random_state=seed)
        return model.fit(data[:150, :3], data[:150, 3]).score(data[150:, :3], data[150:, 3])

    plain = np.column_stack(table)
    changed = plain.copy()
    changed[:, column] = plain[:, column] * unit[0] + unit[1]
    assert score(changed) == pytest.approx(score(plain), abs=0.03)
