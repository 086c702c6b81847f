import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dynsrm
from dynsrm.families.kernels import kernels, streamed
from tests.convex import minimum

KERNELS = [
    ({"family": "gaussian_kernel", "gamma": 0.5}, lambda a, b: np.exp(-0.5 * cdist(a, b) ** 2)),
    ({"family": "polynomial_kernel", "degree": 3, "offset": 2}, lambda a, b: (a @ b.T + 2) ** 3),
]


@pytest.mark.parametrize(("settings", "kernel"), KERNELS)
def test_a_class_reaches_the_optimum_of_its_ball(swings, settings, kernel):
    states = swings[:20]
    features, targets = states[:, :-1].reshape(-1, 4), states[:, 1:].reshape(-1, 4)
    eigenvalues, vectors = np.linalg.eigh(kernel(features, features))
    variable = cp.Variable((100, 4))
    residuals = vectors * np.sqrt(eigenvalues.clip(0)) @ variable - targets
    best = minimum(cp.mean(cp.norm(residuals, axis=1)), [cp.norm(variable, axis=0) <= 0.4])

    classes = [settings | {"norm": 0.4, "tolerance": 0}]
    result = dynsrm.identify(states, classes=classes, test_share=0, select="srm")
    assert result.summary["train_error"][0] == pytest.approx(best, rel=1e-4)
    parameters = result.model.arrays
    expansion, gram = parameters["expansion"], kernel(parameters["centres"], parameters["centres"])
    norms = np.sqrt(np.diag(expansion.T @ gram @ expansion))
    assert result.summary["learned_norm"][0] == pytest.approx(norms.max(), rel=1e-6)
    assert norms.max() <= 0.4 * (1 + 1e-6)


def test_fewer_centres_stay_in_the_ball_and_cost_little(swings):
    classes = [{"family": "gaussian_kernel", "gamma": 0.3, "norm": 6, "centres": [None, 150]}]
    summary = dynsrm.identify(swings, classes=classes, select="srm").summary
    assert (summary["learned_norm"] <= 6).all()
    assert summary["test_risk"][1] < 1.2 * summary["test_risk"][0]


def test_a_kernel_on_its_rows_says_so_and_synthetic_centres_cost_little(swings):
    on_rows, synthetic = (
        dynsrm.identify(swings, classes={"family": "gaussian_kernel", "synthetic_centres": choice})
        for choice in (False, True)
    )
    assert "holds training rows" in repr(on_rows)
    assert synthetic.summary["test_risk"][0] < 1.1 * on_rows.summary["test_risk"][0]


def test_streaming_is_not_slowed_by_rare_samples_that_its_subsample_lacks(monkeypatch):
    points = np.random.default_rng(0).standard_t(4, size=(6000, 1, 2))
    states = np.concatenate([points, np.sin(points[..., ::-1])], axis=1)
    classes = [{"family": "gaussian_kernel", "gamma": 0.1, "centres": 60, "norm": 1000}]

    def fit():
        result = dynsrm.identify(states, classes=classes, loss="squared", test_share=0)
        return result.learned.candidates[0].outcome

    monkeypatch.setattr(kernels, "EXACT_SAMPLES", 100)
    optimum = fit().train_error
    monkeypatch.setattr(kernels, "HELD_VALUES", 60 * 300)
    monkeypatch.setattr(streamed, "MOST_PASSES", 8)
    assert fit().train_error == pytest.approx(optimum, rel=0.02)
