"""Symbolic regression: from a table to a front of formulas."""
