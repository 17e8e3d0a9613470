"""What a formula must keep to: its limits, its units, and which way it goes with a column."""
