"""Imports run one way: down this list, and never in a cycle within a package."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import skevo

LAYERS = [
    {"saving", "plotting", "datasets"},
    {"symbolic", "neat"},
    {"base", "search"},
    {"intervals"},
    {"exports", "trees", "networks", "losses"},
    {"tables"},
    {"formulas", "storage"},
    {"checks"},
    {"kernels"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(skevo.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports_of(module):
    """Those inside functions count too."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import."
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in MODULES else node.module for name in inner}
    return found & MODULES.keys()


@pytest.mark.parametrize("module", sorted(MODULES.keys() - {"skevo"}))
def test_a_module_imports_only_from_below_and_says_what_it_is_for(module):
    own = module.split(".")[1]
    for imported in imports_of(module):
        assert imported != "skevo"
        other = imported.split(".")[1]
        assert other == own or LEVEL[other] > LEVEL[own], imported
    assert ast.get_docstring(ast.parse(MODULES[module].read_bytes())).splitlines()[0].endswith(".")


def test_there_is_no_import_cycle():
    graph = {module: imports_of(module) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_the_formula_engine_has_layers_of_its_own():
    order = ["templates", "selection", "model", "polishing", "strategies", "mutation", "fitting"]
    order += ["criteria", "constraints"]
    for module in MODULES:
        for imported in imports_of(module):
            own, other = ([*name.split("."), "", ""][1:3] for name in (module, imported))
            if own[0] == other[0] == "symbolic" and {own[1], other[1]} <= set(order):
                assert order.index(own[1]) <= order.index(other[1]), (module, imported)
