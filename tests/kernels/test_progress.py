import subprocess
import sys

# What tqdm takes for a Jupyter kernel, without ipywidgets.
NOTEBOOK = """
import sys, types

class ZMQInteractiveShell:
    config = {"IPKernelApp": {}}

sys.modules["IPython"] = types.SimpleNamespace(get_ipython=ZMQInteractiveShell)
sys.modules["ipykernel.zmqshell"] = types.SimpleNamespace()
sys.modules["ipywidgets"] = None
"""


def stderr_in_a_notebook(script):
    command = [sys.executable, "-c", NOTEBOOK + script]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stderr


def test_a_notebook_without_ipywidgets_gets_a_text_bar_and_no_warning():
    assert "TqdmWarning" in stderr_in_a_notebook("import tqdm.auto")
    stderr = stderr_in_a_notebook("""
from skevo import *
from skevo.search import SGP, RoyalTree, trials

trials(RoyalTree(2), SGP(), n_runs=3, population_size=10, generations=2, verbose=True)
SGPRegressor.published(population_size=10, generations=2, verbose=1).fit([[0], [1]], [0.3, 0.9])
""")
    assert "3/3" in stderr
    assert "best loss" in stderr
    assert "Warning" not in stderr
