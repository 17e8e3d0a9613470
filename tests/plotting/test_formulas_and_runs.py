import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skevo import PORTSRegressor
from skevo.plotting import (
    plot_fit,
    plot_formula,
    plot_fragment_sizes,
    plot_front,
    plot_history,
    plot_success,
    plot_terms,
)
from skevo.search import PORTS, SGP, RoyalTree, evolve

plt.switch_backend("agg")


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (200, 2)), columns=[r"$\bad$", "b"])
    return PORTSRegressor(random_state=0).fit(X, 7 * X.iloc[:, 0] - 2 * X.b + 3)


def test_a_formula_is_drawn_with_names_as_text(model, ax):
    assert plot_formula(model, ax) is ax
    times = "\N{MULTIPLICATION SIGN}"
    assert [text.get_text() for text in ax.texts] == [
        "7",
        r"$\bad$",
        times,
        "-2",
        "b",
        times,
        "3",
        "+",
    ]


def test_labels_of_a_large_tree_do_not_overlap():
    ax = plot_formula(evolve(RoyalTree(4), PORTS(0.4, 0), tournament_size=6, random_state=0).best)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    plt.close("all")
    assert len(boxes) == 65
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_front_marks_the_chosen_formula(model, ax):
    line, chosen = plot_front(model, ax).lines
    assert line.get_ydata().tolist() == model.pareto_front_.loss.tolist()
    assert chosen.get_xdata().tolist() == [model.complexity_]


def test_history(model, ax):
    (line,) = plot_history(model, ax, label="PORTS").lines
    assert line.get_ydata().tolist() == model.history_.best_loss.tolist()


def test_history_of_a_result(ax):
    result = evolve(RoyalTree(4), PORTS(), population_size=50, generations=5, random_state=0)
    (line,) = plot_history(result, ax).lines
    assert line.get_ydata().tolist() == result.history.best_fitness.tolist()
    assert ax.get_ylabel() == "best fitness"


def test_success_rises_at_each_solved_run(ax):
    runs = pd.DataFrame({"solved": [True, False, True, True], "n_evaluations": [30, 99, 10, 20]})
    (line,) = plot_success({"PORTS": runs}, ax).lines
    assert line.get_xydata().tolist() == [[0, 0], [10, 0.25], [20, 0.5], [30, 0.75], [99, 0.75]]


@pytest.mark.parametrize(("method", "n_lines"), [(PORTS(0.4), 2), (SGP(), 1)])
def test_fragment_sizes_come_with_the_law_for_ports(ax, method, n_lines):
    result = evolve(RoyalTree(4), method, generations=3, random_state=0)
    dots, *laws = plot_fragment_sizes(result, ax, generations=[1]).lines
    assert dots.get_ydata().sum() == pytest.approx(1)
    assert [law.get_ydata()[1] for law in laws] == pytest.approx([0.24] * (n_lines - 1))


@pytest.mark.parametrize("names", [["$t$"], ["a", "b"]])
def test_a_fit_is_drawn_with_its_residuals(names):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (50, len(names))), columns=names)
    y = 2.3 * X.prod(axis=1) + rng.normal(0, 0.05, 50)
    model = PORTSRegressor(generations=20, random_state=0).fit(X, y)
    above = plot_fit(model, X, y, yerr=0.05 if len(names) == 1 else None)
    below = above.figure.axes[-1]
    along = X.iloc[:, 0] if len(names) == 1 else model.predict(X)
    assert above.lines[0].get_xydata() == pytest.approx(np.column_stack([along, y]))
    assert below.lines[0].get_xydata()[:, 1] == pytest.approx(y - model.predict(X))
    assert np.interp(along, *above.lines[-1].get_xydata().T) == pytest.approx(model.predict(X))
    assert below.get_xlabel() == ("$t$" if len(names) == 1 else "predicted")
    assert not below.xaxis.label.get_parse_math()


def test_the_terms_are_drawn_with_names_as_text():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["$\\bad{$", "b"])
    model = PORTSRegressor(generations=20, random_state=0).fit(X, 3 * X.iloc[:, 0] + X.b)
    ax = plot_terms(model, X)
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == model.terms(X).share.tolist()
    assert ax.get_yticklabels()[1].get_text() == "b"
