"""Evolutionary regression for scikit-learn."""
