"""What the three estimators share: the input table, the budget, exports and storage."""
