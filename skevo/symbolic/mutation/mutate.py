"""The kernel that makes mutants: it draws a pattern and a site, fills it in, and splices it in."""

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import below, restart, uniform
from skevo.symbolic.mutation.filling import Material, Workbench, fill, find_site
from skevo.symbolic.mutation.guided import grow_guided
from skevo.symbolic.mutation.patterns import Site
from skevo.symbolic.mutation.probe import probe_chain
from skevo.trees.flat import Nodes, copy_nodes, splice
from skevo.trees.offspring import Offspring
from skevo.trees.symbols import MUL

# A pattern is drawn at most so many times, before the child stays a copy.
_ATTEMPTS = 10
# This share of the mutants take their `part` from another tree. It is a rule of thumb.
_BORROWING = 0.3


@kernel
def mutate_children(offspring: Offspring, material: Material, bench: Workbench) -> None:
    trees, parents, donors = offspring.trees, offspring.parents, offspring.donors
    stream = bench.stream
    for row in offspring.children:
        restart(stream, offspring.key, row)
        parent_row = lender_row = parents[below(stream, len(parents))]
        if len(donors) and uniform(stream) < _BORROWING:
            lender_row = donors[below(stream, len(donors))]
        parent, child = trees[parent_row], trees[row]
        offspring.n_fragments[row] = offspring.n_fragments[parent_row]
        for _ in range(_ATTEMPTS):
            point = _make_piece(parent, trees[lender_row], material, bench)
            if point >= 0:
                splice(child, parent, point, bench.piece, 0)
                break
        else:
            copy_nodes(child, 0, parent, 0, parent[0]["size"])


@helper
def _make_piece(parent: Nodes, lender: Nodes, material: Material, bench: Workbench) -> int:
    """Leave a piece on the bench, and give the point of the parent that it replaces, or -1."""
    patterns, draw, choice = material.patterns, uniform(bench.stream), 0
    while choice < len(patterns.sites) - 1 and patterns.thresholds[choice] < draw:
        choice += 1
    if patterns.reads_residuals[choice]:
        probe_chain(parent, patterns.joint == MUL, material.columns, bench.probe)
    if patterns.sites[choice] == Site.GUIDED:
        return grow_guided(choice, parent, lender, material, bench)
    point = find_site(parent, patterns.sites[choice], bench.stream)
    is_filled = point >= 0 and fill(bench.piece, choice, (parent, lender), point, material, bench)
    return point if is_filled else -1
