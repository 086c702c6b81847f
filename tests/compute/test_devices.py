import errno
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch

import dynsrm
from dynsrm.compute import devices
from dynsrm.families.kernels import kernels
from dynsrm.learn import training

CUDA = pytest.param(
    "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
)
KERNELS = [
    {"family": "gaussian_kernel", "gamma": 0.3, "norm": 5},
    {"family": "polynomial_kernel", "norm": 1},
]


def errors(states, classes, loss="euclidean"):
    return (
        dynsrm.identify(states, classes=classes, loss=loss, test_share=0)
        .summary["train_error"]
        .tolist()
    )


@pytest.mark.parametrize("name", ["cpu", CUDA])
@pytest.mark.parametrize(
    "loss", ["euclidean", "squared", {"name": "lp", "p": 3}, {"name": "huber", "threshold": 0.01}]
)
@pytest.mark.parametrize("settings", KERNELS)
def test_streaming_reaches_the_optimum_on_numpy_and_on_torch(
    swings, monkeypatch, settings, loss, name
):
    classes = [settings | {"centres": 40}]
    monkeypatch.setattr(kernels, "EXACT_SAMPLES", 100)
    held = errors(swings, classes, loss)
    monkeypatch.setattr(kernels, "HELD_VALUES", 40 * 250)
    streamed = errors(swings, classes, loss)
    assert streamed == pytest.approx(held, rel=0.02)
    monkeypatch.setattr(training, "acquire", lambda *_: nullcontext(devices.Device(name)))
    assert errors(swings, classes, loss) == pytest.approx(streamed, rel=1e-6)


@pytest.mark.parametrize("name", [CUDA])
def test_a_network_trains_as_well_on_a_gpu(swings, monkeypatch, name):
    classes = [{"family": "relu_net", "depth": 3}]
    expected = errors(swings, classes)
    monkeypatch.setattr(training, "acquire", lambda *_: nullcontext(devices.Device(name)))
    assert errors(swings, classes) == pytest.approx(expected, rel=0.3)


def test_a_kernels_basis_stays_on_the_device_that_factorises_it(swings, monkeypatch):
    seen = []

    def solve(spectrum, *others, solve=kernels.solve_smallest_norm):
        seen.append(type(spectrum.basis))
        return solve(spectrum, *others)

    classes = [KERNELS[0], KERNELS[0] | {"synthetic_centres": True}]
    expected = errors(swings, classes)
    monkeypatch.setattr(kernels, "solve_smallest_norm", solve)
    monkeypatch.setattr(training, "acquire", lambda *_: nullcontext(devices.Device("cpu")))
    assert errors(swings, classes) == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert set(seen) == {torch.Tensor}


def test_a_step_warms_up_and_is_captured_on_a_side_stream_of_its_own_gpu(monkeypatch):
    events, current = [], ["main"]

    def stream(name):
        return SimpleNamespace(
            name=name, wait_stream=lambda other: events.append(f"{name} waits for {other.name}")
        )

    @contextmanager
    def within(name):
        current.append(name)
        yield
        current.pop()

    stand_ins = {
        "Stream": lambda device: stream(f"side {device}"),
        "current_stream": lambda device: stream(f"main {device}"),
        "stream": lambda stream: within(stream.name),
        "graph": lambda cuda_graph, stream: within(f"capture of {stream.name}"),
        "CUDAGraph": lambda: SimpleNamespace(replay=lambda: events.append("replay")),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    for gpu in ("cuda:0", "cuda:1"):
        events.clear()
        devices.Device(gpu).warmed_up(lambda: events.append(f"step in {current[-1]}"), 2)()
        assert events == [
            f"side {gpu} waits for main {gpu}",
            *[f"step in side {gpu}"] * 2,
            f"main {gpu} waits for side {gpu}",
            f"step in capture of side {gpu}",
            "replay",
        ]


def test_an_empty_graph_is_an_error_and_never_converged(swings, monkeypatch):
    def empty(_, step, times):
        for _ in range(times + 1):
            step()
        return lambda: None

    monkeypatch.setattr(devices.Device, "warmed_up", empty)
    with pytest.raises(dynsrm.InputError, match="took 4 of a network's 4,000 steps"):
        errors(swings, [{"family": "relu_net", "depth": 3}])


def test_cuda_without_a_gpu_is_an_error_and_auto_is_not(swings, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(dynsrm.InputError, match="needs a GPU"):
        dynsrm.identify(swings, classes=KERNELS, device="cuda")
    with devices.acquire("auto", gains=True) as device:
        assert device.name is None


def test_jobs_take_turns_on_the_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(devices.tempfile, "tempdir", str(tmp_path))

    def third():
        with devices.take_turn(["a", "b"]) as index:
            return index

    with ThreadPoolExecutor() as pool, devices.take_turn(["a", "b"]) as first:
        with devices.take_turn(["a", "b"]) as second:
            waiting = pool.submit(third)
            with pytest.raises(TimeoutError):
                waiting.result(0.3)
        assert (first, second, waiting.result(5)) == (0, 1, 1)


def test_another_users_lock_on_a_gpu_does_not_block(tmp_path, monkeypatch):
    monkeypatch.setattr(devices.tempfile, "tempdir", str(tmp_path))
    with devices.take_turn(["a", "b"]):
        monkeypatch.setattr(os, "getuid", lambda: 54321)
        with devices.take_turn(["a", "b"]) as index:
            assert index == 0


@pytest.mark.parametrize(
    ("module", "function", "code"),
    [(os, "open", errno.EACCES), (fcntl, "flock", errno.ENOSYS), (fcntl, "flock", errno.ENOLCK)],
)
def test_a_gpu_that_cannot_be_locked_is_used(tmp_path, monkeypatch, capsys, module, function, code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(devices.tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(module, function, refuse)
        with devices.take_turn(["a"]) as index:
            assert index == 0
    assert "Going on without the lock" in capsys.readouterr().err
