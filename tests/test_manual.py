"""The code in the README, the docs and the examples runs."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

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


def test_the_accuracy_and_recovery_benchmarks(run_example):
    Path("line.csv").write_text("x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(40)))
    scores = run_example("benchmarks/accuracy.py", "--data", ".", "--models", "SGP", "ridge")
    assert re.search(r"mean R2 +1\.0000 +(1\.0|0\.99)", scores)
    Path("feynman.csv").write_text("formula,variables\nm*g*z,m:1:5;g:1:5;z:1:5\n")
    assert re.search(
        r"SGP +1 ", run_example("benchmarks/recovery.py", "--data", ".", "--models", "SGP")
    )
