"""The code in the README, the docs and the examples runs."""

import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sympy import sympify

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        path = ROOT / "examples" / name
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        monkeypatch.syspath_prepend(path.parent)
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {"__name__": "page"})
    for target in re.findall(r"\]\((?!https?:)([^)#]+\.\w+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pendulum.py", r"period = 6\.2[78]\d?\*sqrt\(length/g\)"),
        ("parity.py", r"(?s)PORTS.*solved.*SGP.*solved"),
        ("cartpole.py", r"(?s)solved.*new starts: (4[789]\d|500)\."),
        ("grid_search.py", r"R2 0\.[78]"),
        ("cross_validate.py --quick", r"Housing +linear +0\.7"),
    ],
)
def test_example(run_example, command, expected):
    assert re.search(expected, run_example(*command.split()))


def test_the_ports_paper(run_example):
    assert re.search(r"PORTS, p_alpha 0 +2 ", run_example("papers/ports.py", "--quick"))
    assert len(list(Path("figures").glob("ports_*.png"))) == 3


@pytest.fixture
def benchmark_rows(run_example):
    """Run a benchmark, and give the cells of its Markdown tables by each row's label."""

    def run(command):
        lines = run_example(*f"benchmarks/{command} --jobs 1".split()).splitlines()
        rows = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
        return {label: cells for label, *cells in rows}

    return run


@pytest.fixture
def made_up_rdatasets(monkeypatch):
    """It serves the first table of each kind, with text, a date and gaps."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.uniform(1, 9, 600), "town": rng.choice(["a", "b", None], 600)})
    X["sold"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 600), "D")
    price = 10 + X["size"] + 3 * (X.town == "a") + rng.normal(0, 0.3, 600)
    X["rownames"] = X.index
    tables = {
        "ames": X.assign(Sale_Price=price),
        "credit_data": X.assign(Status=np.where(price > 16, "good", "bad")),
    }
    package = SimpleNamespace(data=lambda package, item: tables[item])
    monkeypatch.setitem(sys.modules, "rdatasets", package)


def test_the_accuracy_benchmark(benchmark_rows):
    Path("line.csv").write_text("x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(40)))
    rows = benchmark_rows("accuracy.py --data . --models SGP ridge")
    assert rows["table"] == ["SGP", "ridge"]
    assert rows["mean R²"] == ["1.000", "1.000"]


def test_the_analysts_benchmark(benchmark_rows, made_up_rdatasets):
    rows = benchmark_rows("analysts.py --every 10 --models NEAT linear boosting")
    scores = rows["modeldata `ames`"] + rows["modeldata `credit_data`"]
    assert len(scores) == 6
    assert all(0.95 < float(score) <= 1 for score in scores)


def test_the_intervals_benchmark(benchmark_rows, made_up_rdatasets):
    tables, coverage, *_, width, _ = benchmark_rows("intervals.py --every 10 --models NEAT")["NEAT"]
    assert tables == "1 large"
    assert 83 < float(coverage.rstrip("%")) < 97
    assert 0.3 < float(width) < 1.2


def test_the_losses_benchmark(benchmark_rows, made_up_rdatasets):
    rows = benchmark_rows("losses.py --every 10")
    below = [int(rows[f"quantile {quantile}"][2].rstrip("%")) for quantile in (0.1, 0.9)]
    assert below == pytest.approx([10, 90], abs=8)


def test_the_interfaces_benchmark(benchmark_rows):
    rows = benchmark_rows("interfaces.py --models SGP NEAT --rows 50 --generations 1")
    assert rows["default fit"][0] == "boosting"
    assert all(float(cell.replace(",", "")) > 0 for cell in rows["evolve"][1:])
    assert [bool(cell) for cell in rows["units"][1:]] == [True, True, False, False]


def test_the_laws_benchmark(benchmark_rows):
    Path("laws.csv").write_text(
        "name,formula,variables,units,target_unit\n"
        "energy,m*g*z,m:1:5;g:log:plus:1:50;z:linear:both:1:5,m:kg;g:m/s**2;z:m,J\n"
        "too long,exp(a/b) + a*sin(3*b) + log(a + b),a:1:5;b:1:5,,\n"
    )
    command = "laws.py --data laws.csv --models SGP --conditions idle --units"
    of, found, even, odd = benchmark_rows(f"{command} --set max_size=9")["SGP"][2:6]
    assert (of, found, even, odd) == ("2", "1", "1", "0")


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        ("2.9*a**2.0*exp(-0.52*b)", True),
        ("a**2*exp(-0.5*b)", True),
        ("2.9*a**2.01*exp(-0.5*b)", False),
        ("3.0*a**2*exp(-0.5*b) + idle", False),
        ("3.0*a**2*exp(-0.5*b) + 1e-9*a*b", False),
        ("3.0*a**2/(1.1 + b)", False),
        ("3.0*a**2*log(-0.5*b)", False),
    ],
)
def test_the_judge_of_laws(formula, verdict):
    is_the_law = runpy.run_path(str(ROOT / "examples/benchmarks/law_judge.py"))["is_the_law"]
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (50, 2)), columns=["a", "b"])
    X["idle"], y = 0.0, (3 * X.a**2 * np.exp(-X.b / 2)).to_numpy()
    assert is_the_law(sympify(formula), sympify("3*a**2*exp(-b/2)"), X, y) == verdict


def test_the_nist_benchmark(benchmark_rows):
    """The line through these rows is 0.5 + 0.8*x; the second problem misstates it."""
    Path("measured").mkdir()
    for name in ("right", "wrong"):
        Path(f"measured/{name}.csv").write_text("x,y\n1,1\n2,3\n3,2\n4,4\n")
    Path("nist.csv").write_text(
        "name,model,rss,far_start,values,std_errors\n"
        "right,b1+b2*x,1.8,9 -9,0.5 0.8,1.1619 0.42426\n"
        "wrong,b1+b2*x,1.7,9 -9,0.5 0.9,1.1619 0.5\n"
    )
    rows = benchmark_rows("nist.py --data . --seeds 1")
    for start in ("NIST's far start", "none"):
        assert all(cell.startswith("1 of 2; wrong") for cell in rows[f"PORTS, {start}"][:3])
