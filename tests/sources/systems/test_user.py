import pytest

from dynsrm.config.experiment import parse_experiment
from dynsrm.errors import InputError
from dynsrm.sources.registry import parse_source


def source(folder, text, **settings):
    (folder / "mine.py").write_text(text)
    given = {"system": "mine.py:step", "trajectories": 3, "steps": 4, **settings}
    return parse_source(given).located(folder)


def test_a_function_gets_its_state_input_and_period(tmp_path):
    text = "def step(x, u, dt):\n    x *= dt\n    return x + u\n"
    data = source(tmp_path, text, start={"low": [1], "high": [2]}, inputs=1, dt=0.5).load(0, "")
    states, inputs = data.states.reshape(3, 5), data.inputs.reshape(3, 5)
    assert states[:, 1:] == pytest.approx(0.5 * states[:, :-1] + inputs[:, :-1])
    assert ((states[:, 0] >= 1) & (states[:, 0] <= 2)).all()


GAINED = (
    "def start(rng, first=1.0): return first\ndef step(x, gain, shift=0): return gain * x + shift\n"
)


def test_arguments_go_to_the_functions_that_name_them(tmp_path):
    data = source(tmp_path, GAINED, arguments={"gain": 2, "first": 3}).load(0, "")
    assert data.states[:5, 0].tolist() == [3, 6, 12, 24, 48]
    with pytest.raises(InputError, match=r"no argument `gian`.*gain"):
        source(tmp_path, GAINED, arguments={"gian": 2}).load(0, "")


@pytest.mark.parametrize(
    "sweep", [{"gain": [0, 2]}, {"arguments.gain": [0, 2]}, {"arguments": {"gain": [0, 2]}}]
)
def test_a_sweep_varies_one_argument_and_keeps_the_others(tmp_path, sweep):
    (tmp_path / "mine.py").write_text(GAINED)
    data = {"system": "mine.py:step", "steps": 2, "arguments": {"gain": 1, "shift": 5}}
    swept = parse_experiment({"data": data, "sweep": sweep}, tmp_path, "e").sweep
    assert (swept.key, swept.sizes) == ("arguments.gain", [0, 2])
    assert [repeat.data.load(0, "").states[1, 0] for repeat in swept.repeats] == [5, 7]


def test_a_module_beside_the_file_is_part_of_the_system(tmp_path):
    (tmp_path / "my_gain.py").write_text("GAIN = 3")
    text = "from my_gain import GAIN\ndef start(rng): return 1.0\ndef step(x): return GAIN * x\n"
    system = source(tmp_path, text)
    assert system.load(0, "").states[:5, 0].tolist() == [1, 3, 9, 27, 81]
    assert tmp_path / "my_gain.py" in system.files()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "line 3: ZeroDivisionError"),
        ("return [1, 2]", "must return the next state, 1 real numbers"),
        ("return None", "must return the next state"),
        ("return 1e9 * x", "blew up: trajectory 0 .* at step 2"),
    ],
)
def test_a_faulty_function_is_explained(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        source(tmp_path, f"def start(rng): return 1.0\ndef step(x):\n    {body}\n").load(0, "")
