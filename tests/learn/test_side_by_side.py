import os
import subprocess
import sys
import time

import pandas as pd
import pytest

import dynsrm
from dynsrm.learn import side_by_side
from tests.examples import driven

CLASSES = [
    {"family": "linear", "history": [1, 2]},
    {"family": "gaussian_kernel", "gamma": [0.1, 1]},
]


def test_a_workers_fits_are_those_of_the_caller_and_it_serves_the_next_call(monkeypatch):
    alone = dynsrm.identify(*driven(), classes=CLASSES, cores=1).summary
    work, here, workers = side_by_side._Queue.work, [], []

    def after_a_workers_fit(queue, holdout):
        deadline = time.monotonic() + 120
        while not queue.fits and time.monotonic() < deadline:
            time.sleep(0.01)
        here.append(len(queue.fits))
        workers.append(queue.workers.submit(os.getpid).result())
        return work(queue, holdout)

    monkeypatch.setattr(side_by_side._Queue, "work", after_a_workers_fit)
    shared = dynsrm.identify(*driven(), classes=CLASSES, cores=2).summary
    dynsrm.identify(*driven(), classes=CLASSES, cores=2)
    assert here[0] >= 1
    assert workers[0] == workers[1] != os.getpid()
    pd.testing.assert_frame_equal(
        *(table.drop(columns="fit_seconds") for table in (alone, shared)), check_exact=True
    )


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_shows_the_class_in_training_and_a_pipe_shows_nothing():
    program = (
        "import dynsrm, numpy as np, dynsrm.compute.progress as p; p.QUIET_SECONDS = 0;"
        "dynsrm.identify(np.sin(np.arange(99)), classes={'family': 'linear', 'history': [1, 2]})"
    )
    command, (ours, theirs) = [sys.executable, "-c", program], os.openpty()
    pytest.importorskip("termios").tcsetwinsize(theirs, (24, 80))
    subprocess.run(command, stderr=theirs, check=True)
    shown = os.read(ours, 10_000).decode()
    assert "left: linear history=2" in shown and "\n" not in shown
    assert not subprocess.run(command, capture_output=True, check=True).stderr
