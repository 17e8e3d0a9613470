import runpy
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

matplotlib.use("agg")


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/papers/neat_niching.py"))


def test_the_quick_form_prints_every_table_and_draws_every_figure(script, tmp_path, capsys):
    script["main"](["--quick", "--figures", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Table 3", "Table 4", "Table 5", "Bolts is left out"))
    assert len(list(tmp_path.glob("*.png"))) == 5


def test_bolts_is_read_from_the_data_folder(script, tmp_path):
    columns = ["RUN", "SPEED1", "TOTAL", "SPEED2", "NUMBER2", "SENS", "TIME", "T20BOLT"]
    pd.DataFrame(np.eye(8), columns=columns).to_csv(tmp_path / "bolts.csv", index=False)
    assert script["load_sets"](tmp_path)["Bolts"][0].shape == (8, 7)


def test_the_corrected_test_is_the_paired_one_with_a_larger_variance(script):
    differences = np.random.default_rng(0).normal(0.5, 1, 30)
    plain = stats.ttest_1samp(differences, 0)
    corrected = 2 * stats.t.sf(plain.statistic / np.sqrt(1 + 30 / 9), 29)
    assert script["p_values"](differences, 10) == pytest.approx([plain.pvalue, corrected])
