"""Compiled building blocks that know nothing of trees or networks."""
