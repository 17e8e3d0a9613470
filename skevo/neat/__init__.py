"""NEAT: networks whose topology evolves, in species that a niching rule weighs."""
