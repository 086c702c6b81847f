"""Write tank.csv: 60 trials of a pump that fills a draining tank, as a logger would save them."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
trials, rows, period = 60, 25, 2.0
pump = rng.uniform(0.5, 4, (trials, rows // 5)).repeat(5, axis=1).round(2)
level = np.empty((trials, rows))
level[:, 0] = rng.uniform(5, 60, trials)
for row in range(1, rows):
    height = level[:, row - 1]
    for _ in range(20):
        height = height + period / 20 * (0.9 * pump[:, row - 1] - 0.4 * np.sqrt(height))
    level[:, row] = height
table = {
    "run": np.repeat(np.arange(1, trials + 1), rows),
    "time [s]": np.tile(period * np.arange(rows), trials),
    "pump [V]": pump.ravel(),
    "level [cm]": (level + 0.05 * rng.standard_normal(level.shape)).round(2).ravel(),
}
pd.DataFrame(table).to_csv(Path(__file__).with_name("tank.csv"), index=False)
