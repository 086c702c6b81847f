"""The scoreboard's public recordings, with their authors and splits, and its simulated cases.

The files are read without dynsrm, so that a change to its readers cannot move a peer's figure.
"""

import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.io import loadmat
from scoreboard_problem import Problem, Recording, hold_out

DEVELOPMENT_SEEDS = 100
CASES = (
    "dead_time",
    "epidemic",
    "batches",
    "switch",
    "spikes",
    "many_inputs",
    "positions",
    "balancer",
)


def _cut(whole: Recording, row: int, warmup: int, **settings) -> Problem:
    return Problem([whole.rows(0, row)], {"": [whole.rows(row, None)]}, warmup, **settings)


def silverbox(folder: Path) -> Problem:
    """Wigren and Schoukens, 2013. In mV."""
    table = pd.read_csv(folder / "SNLS80mV.csv")
    whole = Recording.of(table["V2"], table["V1"])
    tests = {"multisine": [whole.rows(105712, 127400)], "arrow": [whole.rows(100, 40575)]}
    return Problem([whole.rows(40650, 105712)], tests, 50, feedthrough=True, scale=1e3)


def cascaded_tanks(folder: Path) -> Problem:
    """Schoukens, Mattsson, Wigren and Noël; CC BY-SA 4.0. In V."""
    table = pd.read_csv(folder / "dataBenchmark.csv")
    train, test = ([Recording.of(table[f"y{p}"], table[f"u{p}"])] for p in ("Est", "Val"))
    return Problem(train, {"": test}, 50, dt=4)


def wiener_hammerstein(folder: Path) -> Problem:
    """Schoukens, Suykens and Ljung, 2009. In mV."""
    file = loadmat(folder / "WienerHammerBenchMark.mat")
    whole = Recording.of(file["yBenchMark"], file["uBenchMark"])
    return _cut(whole.rows(5200, 184000), 100_000, 50, scale=1e3)


def single_pendulum(folder: Path) -> Problem:
    """Kaheman, Fasel, Bramburger, Strom, Kutz and Brunton, 2022; MIT. Every tenth row."""
    file = loadmat(folder / "SinglePendulumDataForParameterEstimation.mat")
    train, test = ([Recording.of(c.T[::10]) for c in file[k].ravel()] for k in ("Y_id", "Y_vad"))
    return Problem(train, {"": test}, 50, dt=0.01)


def char_trajectories(folder: Path) -> Problem:
    """Williams, UCI data set 175."""
    cells = loadmat(folder / "trajectories_train.mat")["xtrain"].ravel()
    train, test = hold_out([Recording.of(cell.T) for cell in cells], 0.3)
    return Problem(train, {"": test}, 17, dt=0.005)


def quarter_drone(folder: Path) -> Problem:
    """helonayala/sysid; Unlicense. In degrees."""
    table = pd.read_csv(folder / "dados_14_drone.csv")
    whole = Recording.of(table["angulo_deg"], table["u_pct"])
    return _cut(whole, int(0.7 * whole.length), 20, dt=0.01)


def daisy_dryer(folder: Path) -> Problem:
    """Ljung, DaISy."""
    table = np.loadtxt(folder / "dryer.dat")
    return _cut(Recording.of(table[:, 1], table[:, 0]), len(table) // 2, 10, dt=0.08)


def lynx_hare(folder: Path) -> Problem:
    """Hudson's Bay Company."""
    table = np.loadtxt(folder / "hudson-bay-lynx-hare.csv", delimiter=",", skiprows=3)
    return _cut(Recording.of(table[:, 1:]), 15, 1, dt=1)


def emps(folder: Path) -> Problem:
    """Janot, Gautier and Brunot, 2019. In mm."""
    files = (loadmat(folder / name) for name in ("DATA_EMPS.mat", "DATA_EMPS_PULSES.mat"))
    train, test = ([Recording.of(file["qm"], file["vir"])] for file in files)
    return Problem(train, {"": test}, 20, dt=0.001, scale=1e3)


def fine_steering_mirror(folder: Path) -> Problem:
    """Floren, Peri, De Maeyer, De Munter, Vandepitte and Noël, 2024; CC BY 4.0. In µm."""

    def realisations(amplitude: str, part: str) -> list[Recording]:
        arrays = (np.load(folder / f"{signal}_{amplitude}_{part}.npy") for signal in "yu")
        y, u = (a.transpose(2, 3, 0, 1).reshape(a.shape[2], -1, a.shape[1]) for a in arrays)
        return list(map(Recording.of, y, u))

    amplitudes = ("100mV", "200mV", "300mV")
    # Interleaved, so that a held-out end of the list has every amplitude.
    rounds = zip(*(realisations(amplitude, "train") for amplitude in amplitudes), strict=True)
    tests = {amplitude: realisations(amplitude, "test") for amplitude in amplitudes}
    train = [recording for each in rounds for recording in each]
    return Problem(train, tests, 100, dt=1 / 6400, scale=1e6, mean_of_outputs=True)


def tclab_repeats(folder: Path) -> Problem:
    """Dowling lab, Notre Dame; BSD-3. In °C. The few skipped samples are interpolated."""

    def read(file: Path) -> Recording:
        table = pd.read_csv(file)
        seconds = table["Time"].round()
        even = np.arange(seconds.max() + 1)
        t1, t2, heater = (np.interp(even, seconds, table[name]) for name in ("T1", "T2", "Q1"))
        return Recording.of(np.column_stack([t1, t2]), heater)

    def runs(*inputs: str) -> list[Recording]:
        return [read(file) for name in inputs for file in sorted(folder.glob(f"*_{name}_50_run*"))]

    return Problem(runs("step", "sin_50", "sin_2"), {"": runs("sin_5")}, 20, dt=1)


def building_heating(folder: Path) -> Problem:
    """Zagoni, darkgreybox; MIT. In °C."""
    table = pd.read_csv(folder / "demo_data.csv")
    return _cut(Recording.of(table["Ti"], table[["Ph", "Ta"]]), 672, 10)


def daisy_glassfurnace(folder: Path) -> Problem:
    """Van Overschee, DaISy."""
    table = np.loadtxt(folder / "glassfurnace.dat")
    return _cut(Recording.of(table[:, 4:10], table[:, 1:4]), 2 * len(table) // 3, 20)


def daisy_winding(folder: Path) -> Problem:
    """Bastogne, DaISy."""
    table = np.loadtxt(folder / "winding.dat")
    return _cut(Recording.of(table[:, 5:], table[:, :5]), 2 * len(table) // 3, 20)


def f1tenth_car(folder: Path) -> Problem:
    """Kochdumper and Bak, 2022; CC0."""

    def trial(number: int) -> Recording:
        files = (folder / f"measurement_{number}" / f"{n}.csv" for n in ("trajectory", "input"))
        states, inputs = (np.loadtxt(file, delimiter=",") for file in files)
        return Recording.of(states, np.vstack([inputs, inputs[-1]]))

    trials = [trial(number) for number in range(1, 42)]
    return Problem(trials[:29], {"": trials[29:]}, 5, dt=0.025)


def bouc_wen(folder: Path) -> Problem:
    """Noël and Schoukens, 2016. Simulated; the training part by dynoNet's script."""

    def read(name: str) -> list[Recording]:
        with h5py.File(folder / name) as file:
            return [Recording.of(file["multisine/y"][:], file["multisine/u"][:])]

    return Problem(read("train.h5"), {"": read("test.h5")}, 50)


RECORDINGS = {
    read.__name__: read
    for read in (
        lynx_hare,
        daisy_dryer,
        building_heating,
        cascaded_tanks,
        daisy_glassfurnace,
        daisy_winding,
        tclab_repeats,
        f1tenth_car,
        single_pendulum,
        quarter_drone,
        emps,
        bouc_wen,
        silverbox,
        wiener_hammerstein,
        char_trajectories,
        fine_steering_mirror,
    )
}


def recording(name: str, data: Path, development: bool) -> Problem:
    """For development, the last third of the training data stands in for the test data."""
    problem = RECORDINGS[name](data / name)
    if not development:
        return problem
    train, held = hold_out(problem.train, 1 / 3)
    return replace(problem, train=train, tests={"": held})


def case(name: str, file: Path, development: bool, seed: int) -> Problem:
    """Errors are against the noise-free truth, in percent of each signal's spread."""
    made = runpy.run_path(str(file))[name](
        np.random.default_rng(seed + DEVELOPMENT_SEEDS * development)
    )
    if name == "balancer":
        states, inputs, pole = made
        return Problem([Recording.of(states, inputs)], {}, 50, own_error=partial(_pole_error, pole))

    def recordings(*parts: list | None) -> list[Recording]:
        return list(map(Recording.of, *(part or [None] * len(parts[0]) for part in parts)))

    test = recordings(made.test_states, made.test_inputs, made.truth)
    # No tool can know the inputs from before a record, so the warm-up must span the dead time.
    warmup = min(test[0].length // 10, 100 if name == "dead_time" else 50)
    train, spread = recordings(made.states, made.inputs), np.vstack(made.truth).std(axis=0)
    return Problem(train, {"": test}, warmup, scale=100 / spread, own_error=made.error)


def _pole_error(true: float, model) -> float:
    """How far the model's largest pole at the origin is from the plant's."""
    lagged, _ = model.linearize(np.zeros(2), np.zeros(1))
    states, columns = lagged.shape
    companion = np.vstack([lagged, np.eye(columns - states, columns)])
    return abs(np.abs(np.linalg.eigvals(companion)).max() - true)
