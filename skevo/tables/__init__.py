"""From a user's table to the finite numeric rows that a search learns from."""
