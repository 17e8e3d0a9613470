"""Rediscover the period of a pendulum from noisy timings, beside a column that does not matter."""

import numpy as np
import pandas as pd

from skevo import PORTSRegressor

rng = np.random.default_rng(0)
swings = pd.DataFrame(
    {
        "length": rng.uniform(0.2, 3, 300),
        "g": rng.uniform(1.6, 25, 300),
        "mass": rng.uniform(0.1, 10, 300),
    }
)
period = 2 * np.pi * np.sqrt(swings.length / swings.g) * rng.normal(1, 0.005, 300)

model = PORTSRegressor(random_state=0).fit(swings, period)
print("period =", model.formula_)
print(model.to_python())
