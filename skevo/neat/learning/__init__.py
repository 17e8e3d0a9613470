"""Learning from a table: an ensemble of populations whose networks grow and train on its rows."""
