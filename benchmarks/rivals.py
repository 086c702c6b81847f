"""Other tools, tuned as an expert would: on standardised states and increments, by validation."""

import warnings
from itertools import product
from math import comb

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scoreboard_problem import from_rest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from dynsrm.compute.integration import runge_kutta

warnings.simplefilter("ignore")
GP_SAMPLES = 700
NARX_LAGS, NARX_CANDIDATES = 10, 700


def _regressor(fit):
    """From a fit of standardised increments, a peer: (states, dt) to a one-step map."""

    def peer(states, dt):
        now = states[:, :-1].reshape(-1, states.shape[2])
        change = np.diff(states, axis=1).reshape(now.shape)
        features, targets = StandardScaler().fit(now), StandardScaler().fit(change)
        predict = fit(features.transform(now), targets.transform(change))
        return lambda x: x + targets.inverse_transform(predict(features.transform(x)))

    return peer


def _searched(estimator, grid):
    # Unshuffled folds keep trajectories together.
    search = GridSearchCV(estimator, grid, scoring="neg_mean_absolute_error", cv=KFold(4))
    return _regressor(lambda x, y: search.fit(x, y).predict)


@_regressor
def gaussian_process(x, y):
    """One length scale per input, learned on up to 700 samples, for each output."""
    some = np.random.default_rng(0).permutation(len(x))[:GP_SAMPLES]
    scale = ConstantKernel(10, (1e-2, 1e6))
    kernel = scale * RBF(np.full(x.shape[1], 2.0)) + WhiteKernel(1e-4, (1e-12, 1))
    models = [GaussianProcessRegressor(kernel).fit(x[some], column[some]) for column in y.T]
    if len(x) > len(some):
        models = [
            GaussianProcessRegressor(m.kernel_, optimizer=None).fit(x, c)
            for m, c in zip(models, y.T, strict=True)
        ]
    return lambda points: np.column_stack([model.predict(points) for model in models])


def sindy(states, dt):
    import pysindy

    def fit(states, threshold, library, order):
        optimiser = pysindy.STLSQ(threshold=threshold, alpha=1e-8)
        method = pysindy.FiniteDifference(order=order)
        model = pysindy.SINDy(optimiser, library(), method).fit(list(states), t=dt)
        return lambda x: (
            runge_kutta(
                lambda z: np.asarray(model.predict(np.clip(z.T, -1e6, 1e6))).T, x.T, dt, dt / 4
            ).T
        )

    libraries = [
        lambda: pysindy.PolynomialLibrary(2),
        lambda: pysindy.PolynomialLibrary(3),
        lambda: pysindy.PolynomialLibrary(3) + pysindy.FourierLibrary(),
    ]
    split = 3 * len(states) // 4

    def error(settings):
        return one_step_risk(fit(states[:split], *settings), states[split:])

    return fit(states, *min(product((1e-4, 0.02, 0.1), libraries, (2, 4)), key=error))


PEERS = {
    "Gaussian process": gaussian_process,
    "kernel ridge": _searched(
        KernelRidge(kernel="rbf"),
        {"gamma": np.logspace(-2.5, 0, 6), "alpha": np.logspace(-12, 0, 7)},
    ),
    "polynomial ridge": _searched(
        make_pipeline(PolynomialFeatures(), Ridge()),
        {"polynomialfeatures__degree": [2, 3, 4, 5, 7], "ridge__alpha": [1e-10, 1e-5, 1e-2, 1]},
    ),
    "PySINDy": sindy,
}


def one_step_risk(step, states) -> float:
    now, following = (part.reshape(-1, states.shape[2]) for part in (states[:, :-1], states[:, 1:]))
    return float(np.linalg.norm(step(now) - following, axis=1).mean())


def free_run_rmse(step, states, warmup: int) -> float:
    state, squares = states[:, warmup - 1], []
    for measured in states[:, warmup:].transpose(1, 0, 2):
        state = np.clip(step(state), -1e6, 1e6)
        squares.append(np.mean((state - measured) ** 2))
    return float(np.sqrt(np.mean(squares)))


def _tuned_narx(fit, run, grid, outputs, inputs, feedthrough: bool):
    """The settings of `grid` with the best validation free run, refitted to all the data.

    Returns a function from a test record's first outputs and all its inputs to its free run.
    """
    y_scaler, u_scaler = StandardScaler().fit(outputs), StandardScaler().fit(inputs)

    def standard(y, u):
        return y_scaler.transform(y), np.roll(u_scaler.transform(u), -int(feedthrough), axis=0)

    def rmse(model, y, u, warmup):
        errors = run(model, y, u, warmup) - y[warmup:]
        return float(np.nan_to_num(np.sqrt(np.mean(errors**2)), nan=np.inf))

    y, u = standard(outputs, inputs)
    split = len(y) - min(len(y) // 4, 3000)
    first = split - NARX_LAGS
    best = min(
        grid,
        key=lambda s: rmse(fit(y[:split], u[:split], *s), y[first:], u[first:], NARX_LAGS),
    )
    model = fit(y, u, *best)

    def simulate(start, inputs):
        y, u = standard(np.pad(start, ((0, len(inputs) - len(start)), (0, 0))), inputs)
        rest = run(model, y, u, len(start))
        return np.vstack([start, y_scaler.mean_ + y_scaler.scale_ * rest])

    return from_rest(simulate, NARX_LAGS)


def narx(outputs, inputs, feedthrough: bool):
    """SysIdentPy's polynomial NARX, tuned in its lags, degree and terms."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    def fit(y, u, lags, degree, terms):
        basis = Polynomial(degree=degree)
        model = FROLS(
            ylag=lags,
            xlag=lags if u.shape[1] == 1 else [list(range(1, lags + 1))] * u.shape[1],
            order_selection=False,
            n_terms=terms,
            estimator=LeastSquares(),
            basis_function=basis,
        )
        return model.fit(X=u[-10_000:], y=y[-10_000:])

    def run(model, y, u, warmup):
        first = warmup - model.max_lag
        return model.predict(X=u[first:], y=y[first:warmup])[model.max_lag :]

    grid = [
        (4, 1, 9),
        (10, 1, 21),
        (2, 2, 10),
        (4, 2, 15),
        (8, 2, 15),
        (8, 2, 40),
        (2, 3, 15),
        (4, 3, 15),
        (4, 3, 40),
    ]
    signals = 1 + inputs.shape[1]
    grid = [s for s in grid if comb(s[0] * signals + s[1], s[1]) <= NARX_CANDIDATES]
    return _tuned_narx(fit, run, grid, outputs, inputs, feedthrough)


def kernel_narx(outputs, inputs, feedthrough: bool):
    """A linear part plus Gaussian kernel ridge on up to 1,500 samples."""

    def fit(y, u, lags, gamma, alpha):
        x = np.hstack([sliding_window_view(signal[:-1, 0], lags) for signal in (y, u)])
        linear = Ridge(1e-8).fit(x, y[lags:, 0])
        some = slice(None, None, 1 + len(x) // 1500)
        rest = KernelRidge(alpha, kernel="rbf", gamma=gamma / lags)
        rest.fit(x[some], (y[lags:, 0] - linear.predict(x))[some])

        def step(row):
            similar = np.exp(-gamma / lags * ((rest.X_fit_ - row) ** 2).sum(axis=1))
            return row @ linear.coef_ + linear.intercept_ + similar @ rest.dual_coef_

        return lags, step

    def run(model, y, u, warmup):
        (lags, step), states = model, y.copy()
        for t in range(warmup, len(y)):
            states[t] = step(np.append(states[t - lags : t], u[t - lags : t]))
        return states[warmup:]

    grid = product((2, 4, 8), (0.01, 0.05, 0.25), (1e-5, 1e-3, 1e-1))
    return _tuned_narx(fit, run, grid, outputs, inputs, feedthrough)


NARX_PEERS = {"SysIdentPy": narx, "kernel NARX": kernel_narx}
