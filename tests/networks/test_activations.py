import numpy as np
import pytest

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import call, variable
from skevo.neat.network import Network
from skevo.networks.activations import ACTIVATIONS, NAMES
from skevo.networks.wiring import Wiring
from skevo.tables.scaling import Scaling


@pytest.mark.parametrize("name", NAMES)
def test_the_kernel_and_the_formula_of_an_activation_are_its_documented_function(kit, name):
    z, index = np.linspace(-30, 30, 301), NAMES.index(name)
    links = np.array([0, 1]), np.array([1, 2]), np.array([1.0, 2.0])
    network = Network([0], Scaling.of([0], 1), Wiring(np.array([index, 0]), np.ones(2), *links))
    expected = kit.functions[name](z + 1)
    assert network.predict(z[None]) == pytest.approx(2 * expected + 1, abs=1e-12)
    formula = call(ACTIVATIONS[index], variable(0))
    assert evaluate(formula, z[None] + 1) == pytest.approx(expected, abs=1e-12)
