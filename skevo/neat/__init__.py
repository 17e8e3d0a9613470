"""NEAT on a table: networks whose topology evolves, in species that a niching rule weighs.

`learning` applies the evolution of `skevo.networks` to the rows, and `network` is the model that
is left.
"""
