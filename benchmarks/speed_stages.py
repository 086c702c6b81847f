"""The stages around the fits: reading files, making claims, and the report."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from measure import ROOT, cpu_timed
from scipy.io import loadmat, savemat
from speed_tables import SIZES, allocated, row, system

import dynsrm
from dynsrm.assessment.certificate import calibration_of
from dynsrm.certification.conditions import ClaimSettings
from dynsrm.certification.loss_claims import loss_claims
from dynsrm.certification.tube import rollout_tube
from dynsrm.data.origin import Origin
from dynsrm.families.base import Evidence
from dynsrm.learn.uniform_claim import uniform_claim
from dynsrm.sources.registry import parse_source


def readers() -> None:
    def arrays(table):
        return {name: table[name].to_numpy() for name in table}

    formats = {
        "csv": (lambda t, p: t.to_csv(p, index=False), pd.read_csv),
        "mat": (lambda t, p: savemat(p, arrays(t)), loadmat),
        "npz": (lambda t, p: np.savez(p, **arrays(t)), lambda p: dict(np.load(p))),
        "nc": (lambda t, p: t.to_xarray().to_netcdf(p), xr.load_dataset),
        "xlsx": (
            lambda t, p: t.to_excel(p, index=False),
            lambda p: pd.read_excel(p, engine="calamine"),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, plain) in formats.items():
            path, cells = Path(folder, f"d.{suffix}"), []
            sizes = (500, 5000, 50_000) if suffix == "xlsx" else (10_000, 100_000, 1_000_000)
            for size in sizes:
                values = np.random.default_rng(0).normal(size=(size, 3)).round(6)
                write(
                    pd.DataFrame(values, columns=["a", "b", "u"]).assign(t=np.arange(size) / 100),
                    path,
                )
                source = parse_source(
                    {"file": str(path), "states": ["a", "b"], "inputs": "u", "time": "t"}
                )
                cells.append(allocated(lambda: source.load(0, ""), 3)[1:])
            row(
                f"reading {suffix}, {sizes}",
                cells,
                "the library's own call",
                cpu_timed(lambda: plain(path), 3)[1],
            )


def claims() -> None:
    cells = {}
    for size in SIZES:
        settings = {"classes": [{"family": "glm", "link": "identity"}], "state_bound": 10}
        many, one = (dynsrm.identify(*system(size, 3, rows), **settings) for rows in (6, None))
        origin, calibration = Origin(), calibration_of(many.learned, many.train)
        vouched = Evidence(one.train, origin, 0.95, True, one.study.classes, [one.model])
        terms = ClaimSettings(
            confidence=0.95, loss="euclidean", horizon=5, seed=0, why_unbounded=None
        )
        with tempfile.TemporaryDirectory() as folder:
            calls = {
                "uniform": lambda: uniform_claim(many.learned, many.train, many.study, origin),
                "mean_risk, capped_risk, trajectory_error": lambda: loss_claims(
                    many.model, calibration.validation, many.test, terms
                ),
                "rollout_tube": lambda: rollout_tube(many.model, calibration, many.test, terms),
                "sequential_risk": lambda: loss_claims(
                    one.model, one.learned.validated.outcome.validation, one.test, terms
                ),
                "tests of assume_glm": lambda: one.model.model_class.system_claims(
                    one.model, vouched
                ),
                "figures and report": lambda: many.save(folder),
            }
            for name, call in calls.items():
                cells.setdefault(name, []).append(allocated(call, 3)[1:])
    x, u = system(SIZES[-1], 3, 6)
    floor = cpu_timed(lambda: many.model.predict(x, u), 3)[1]
    for name, costs in cells.items():
        row(name, costs, "one prediction of all the data", floor)


def report() -> None:
    """In a process of its own, so that the first report pays for loading matplotlib."""
    subprocess.run([sys.executable, ROOT / "benchmarks" / "speed_report.py"], check=True)
