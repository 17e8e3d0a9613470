"""What every way of making offspring reads and writes."""

from typing import NamedTuple

from skevo.trees.flat import Indices, Nodes


class Offspring(NamedTuple):
    """One thread's share of a generation's children."""

    trees: Nodes  # It holds parents and children, in different rows.
    parents: Indices  # These are the selected rows, with repeats.
    donors: Indices  # These rows, from outside the population, may lend their parts.
    children: Indices  # These are the rows to fill.
    n_fragments: Indices  # For each row, this counts the inherited pieces that its tree is made of.
    fragment_counts: Indices  # For each size, this counts the pieces that these children inherit.
    key: int
