"""From the training rows to each member's bag, and the linear model that it starts from."""
