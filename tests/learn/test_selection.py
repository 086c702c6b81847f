import numpy as np

import dynsrm


def test_a_model_that_diverges_never_beats_a_stable_one():
    rng = np.random.default_rng(0)
    # The drift pushes the validation stretch beyond the range where a polynomial can be trusted.
    states, inputs = np.zeros(400), rng.normal(size=400) * np.linspace(0.3, 1, 400) ** 3 * 3
    for time in range(399):
        states[time + 1] = np.tanh(1.5 * states[time]) + inputs[time]
    classes = [{"family": "linear"}, {"family": "polynomial_kernel", "degree": 7, "norm": 1e4}]
    summary = dynsrm.identify(states, inputs, classes=classes, test_share=0).summary
    assert summary["train_error"][1] < summary["train_error"][0]
    assert "diverged" in summary["status"][1]
    assert summary["selected"][0]
