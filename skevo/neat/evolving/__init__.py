"""A member's networks grow and train on its bag, and are judged on the rows outside it."""
