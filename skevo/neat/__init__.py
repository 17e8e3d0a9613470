"""NEAT: networks whose topology evolves, in species that a niching rule weighs.

`evolution` breeds networks under any fitness, `learning` applies it to a table, and `network` is
the model that is left.
"""
