"""Each family's fit, prediction, step and free run, and those of other libraries."""

import timeit

import numpy as np
from measure import cpu_timed
from speed_tables import CLASSES, SHAPES, SIZES, allocated, measured, row, system

import dynsrm
from dynsrm.config.fit_settings import Training
from dynsrm.data.user_arrays import from_arrays
from dynsrm.families import parse_class
from dynsrm.learn.training import Task, train_class

# The default hierarchy leaves these out for the shape.
UNSUITED = {
    "50 states": ("adaptive_kernel", "state_space"),
    "2-step trajectories": ("state_space",),
}


def families() -> None:
    for shape, (states, rows) in SHAPES.items():
        data = [system(size, states, rows) for size in SIZES]
        x, u = data[-1]
        design = np.concatenate([x, u], axis=2)[:, :-1].reshape(-1, states + 1)
        targets = x[:, 1:].reshape(-1, states)
        tenth, floor = (
            cpu_timed(lambda: np.linalg.lstsq(design[:k], targets[:k]), 5)[1] for k in SIZES[1:]
        )
        print(f"{shape}: least squares itself grows {floor / tenth:.1f}×")
        for family in (name for name in CLASSES if name not in UNSUITED.get(shape, ())):
            task = Task(
                model_class=parse_class({"family": family} | CLASSES[family]),
                training=Training(horizon=1),
                validated=False,
            )
            # Libraries and compiled loops are loaded once, outside the timings.
            train_class(task, from_arrays(*system(300, states, rows))).model.simulate(x[:, :1], u)
            cells = {"fit": [], "predict": [], "free run": []}
            for xs, us in data:
                fit, *cost = allocated(lambda: train_class(task, from_arrays(xs, us)))
                cells["fit"].append(cost)
                cells["predict"].append(allocated(lambda: fit.model.predict(xs, us), 3)[1:])
                cells["free run"].append(
                    allocated(lambda: fit.model.simulate(xs[:, :1], us), 3)[1:]
                )
            for step, costs in cells.items():
                row(f"{shape}, {family}, {step}", costs, "one least squares", floor)


def peers() -> None:
    import pysindy
    from sklearn.kernel_ridge import KernelRidge
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS

    u, y = np.random.default_rng(0).uniform(-1, 1, (20_000, 1)), np.zeros((20_000, 1))
    for t in range(1, len(y)):
        y[t] = 0.6 * y[t - 1] - 0.2 * y[t - 1] ** 2 + 0.4 * u[t - 1] + 0.1 * u[t - 1] * y[t - 1]
    ours = {}
    for family in ("sparse", "polynomial_kernel"):
        model = dynsrm.identify(y, u, classes=[{"family": family, "degree": 2}]).model
        ours[family] = cpu_timed(lambda: model.simulate(y[:1], u), 3)
    frols = FROLS(
        ylag=1, xlag=1, order_selection=False, n_terms=4, basis_function=Polynomial(2)
    ).fit(X=u, y=y)
    sindy = pysindy.DiscreteSINDy(pysindy.STLSQ(threshold=0.01, alpha=0)).fit(y, t=1, u=u)
    rivals = {
        "SysIdentPy": lambda: frols.predict(X=u, y=y[:1]),
        "PySINDy": lambda: sindy.simulate(y[0], len(y), u=u),
    }
    for name, call in rivals.items():
        theirs, seconds = cpu_timed(call)
        for family, (run, spent) in ours.items():
            assert np.allclose(theirs, run, atol=1e-5), "the models differ"
            print(
                f"free run of 20,000 steps: {name} {seconds:.3g} s, {family} {spent:.3g} s: {seconds / spent:.0f}×"
            )

    x = system(100_000, 4, 6)[0]
    model = dynsrm.identify(x[:200], classes=[{"family": "gaussian_kernel"}], test_share=0).model
    parameters = model.arrays
    ridge = KernelRidge(kernel="rbf", gamma=1).fit(parameters["centres"], parameters["expansion"])
    ridge.dual_coef_ = parameters["expansion"]
    theirs, seconds, megabytes = measured(lambda: ridge.predict(x[:, :-1].reshape(-1, 4)))
    predicted, ours, our_megabytes = measured(lambda: model.predict(x))
    assert np.allclose(theirs, predicted[:, 1:].reshape(-1, 4), atol=1e-5), "the models differ"
    print(
        f"100,000 predictions: scikit-learn {seconds:.2f} s, {megabytes:.0f} MB; dynsrm {ours:.2f} s, {our_megabytes:.0f} MB: {seconds / ours:.1f}×"
    )


def steps() -> None:
    """One `step` of small models, against one small NumPy product with a concatenation."""
    matrix, state, row = np.ones((2, 3)), np.ones(2), np.ones(1)
    floor = min(timeit.repeat(lambda: matrix @ np.concatenate([state, row]), number=20_000))
    x, u = system(2000, 2, None)
    small = {name: CLASSES[name] | {"family": name} for name in ("linear", "sparse", "state_space")}
    for name, settings in (small | {"sparse field": small["sparse"] | {"form": "field"}}).items():
        model = dynsrm.identify(x, u, classes=settings).model
        state, row = model.initial_state(x[0, :50], u[0]), u[0, 50]
        ours = min(timeit.repeat(lambda: model.step(state, row), number=20_000))
        print(f"one step of {name}: {50 * ours:.1f} µs, {ours / floor:.1f}× the product")


def orbits() -> None:
    """Long free runs of models that never forget their start: a limit cycle, and a rotation."""
    turn = np.array([[np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])
    for settings, pull in (
        ({"family": "gaussian_kernel", "gamma": 8}, 0.1),
        ({"family": "relu_net", "width": 64}, 0.1),
        ({"family": "glm", "link": "identity"}, 0),
    ):
        rows = [0.7 * np.random.default_rng(0).normal(size=(140, 2))]
        for _ in range(5):
            radius = np.linalg.norm(rows[-1], axis=1, keepdims=True)
            rows.append(rows[-1] @ turn * (1 + pull * (1 - radius)))
        model = dynsrm.identify(np.stack(rows, axis=1), classes=[settings], test_share=0).model
        seconds = cpu_timed(lambda: model.simulate([[1.0, 0.0]], None, 50_000), 3)[1]
        print(f"a free run of {settings['family']}: {20 * seconds:.2f} µs a step")
