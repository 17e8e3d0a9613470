"""The fitted front, and what is reported of each formula: constants, errors and digits."""
