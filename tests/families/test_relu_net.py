import numpy as np
import pytest

import dynsrm


def fit(states, loss="euclidean", **settings):
    classes = [{"family": "relu_net", **settings}]
    return dynsrm.identify(states, classes=classes, loss=loss, independent=True)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_no_layer_passes_a_cap_that_binds(swings, depth):
    layers = fit(swings[:30], depth=depth, width=8, norm=1.5).model.arrays.values()
    norms = [np.linalg.norm(layer) for layer in layers]
    assert len(norms) == depth
    assert max(norms) == pytest.approx(1.5, abs=1e-3)
    assert max(norms) <= 1.5 * (1 + 1e-12)


@pytest.mark.parametrize("size", [1e-3, 1, 100])
def test_a_network_beats_the_linear_model_in_any_units(swings, size):
    classes = [{"family": "linear"}, {"family": "relu_net", "width": 30, "norm": 1e4}]
    linear, network = dynsrm.identify(size * swings, classes=classes).summary["test_risk"]
    assert network < 0.5 * linear


@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize(("loss", "centre"), [("euclidean", 0.0), ("l1", 0.0), ("squared", 1.0)])
def test_the_loss_decides_between_the_median_and_the_mean(depth, loss, centre):
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.uniform(-1, 1, 1000), 5.0 * (np.arange(1000) % 5 == 0)])
    model = fit(pairs[..., None], loss, depth=depth, width=2).model
    assert model.predict(pairs[..., None])[:, 1].mean() == pytest.approx(centre, abs=0.15)
