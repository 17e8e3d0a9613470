"""The scikit-learn estimator that both engines share, and its budget."""
