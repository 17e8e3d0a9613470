"""What users know of their data: the columns' units, and which way the target goes with them."""
