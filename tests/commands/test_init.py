import yaml

from dynsrm.commands.init import starter_config
from dynsrm.config.experiment import parse_config
from dynsrm.sources.files.reading import Reading


def test_the_roles_are_guessed_and_a_setpoint_is_left_out(tmp_path):
    rows = [f"{t // 5},{t / 2},{t % 3},{t % 4},{t * t}" for t in range(10)]
    (tmp_path / "log.csv").write_text("\n".join(["run,Time [s],setpoint,pump,level [cm]", *rows]))
    config = yaml.safe_load(starter_config(tmp_path / "log.csv", Reading()))
    data = parse_config(config, tmp_path)["log"].data
    assert (data.trajectory, data.time, data.inputs, data.states) == (
        "run",
        "Time",
        ("pump",),
        ("level",),
    )
