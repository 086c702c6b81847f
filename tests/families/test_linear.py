import numpy as np
import pytest

import dynsrm


@pytest.mark.parametrize("scale", [True, False])
def test_the_squared_loss_gives_least_squares_with_an_intercept(swings, scale):
    states = swings + np.array([5, 0, -300, 0])
    features = np.column_stack([states[:, :-1].reshape(-1, 4), np.ones(500)])
    expected = features @ np.linalg.lstsq(features, states[:, 1:].reshape(-1, 4))[0]
    classes = [{"family": "linear", "scale": scale}]
    model = dynsrm.identify(states, classes=classes, loss="squared", test_share=0).model
    assert model.predict(states)[:, 1:].reshape(-1, 4) == pytest.approx(expected, abs=1e-6)
