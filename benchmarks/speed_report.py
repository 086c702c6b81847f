"""The CPU seconds and the size of a long recording's report. It runs on any release of dynsrm."""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import dynsrm

rng = np.random.default_rng(0)
inputs = np.repeat(rng.uniform(-1, 1, 40_000), 25)
states = lfilter([0, 0.05, 0.04], [1, -1.6, 0.69], np.tanh(1.5 * inputs))
states += 0.01 * rng.normal(size=len(states))
result = dynsrm.identify(states, inputs, dt=0.1, classes=[{"family": "linear", "history": [1, 2]}])
with tempfile.TemporaryDirectory() as folder:
    for turn in ("first", "second"):
        start = time.process_time()
        result.save(folder)
        seconds, size = time.process_time() - start, Path(folder, "report.html").stat().st_size
        print(f"{turn} report of {len(states):,} rows: {seconds:.2f} CPU s, {size / 1e6:.2f} MB")
