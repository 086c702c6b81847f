"""The `dynsrm` command. It imports the rest only once a command needs it."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from dynsrm import __version__
from dynsrm.errors import ERROR_MARK, DivergenceWarning, InputError

READING = {
    "variable": "the array to read from a MATLAB, NumPy, HDF5 or netCDF file",
    "time_axis": "the axis of that array along which time runs, from 0",
    "sheet": "the sheet to read from a workbook",
    "decimal": "the decimal mark, where the file leaves it open",
    "time": "the time column",
    "time_format": "the form of its dates, as for strptime",
    "trajectory": "the column that names each run",
    "group": "the column of subjects, days or rigs",
    "every": "keep every k-th row",
}
# The exit code of data that refute a model's claims.
REFUTED = 3


def _workflow_folder() -> Path:
    """A wheel carries the workflow inside the package; in a clone it surrounds it."""
    package = Path(__file__).resolve().parent
    return package / "packaged" if (package / "packaged").is_dir() else package.parents[1]


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    keys = (*READING, "states", "inputs", "missing", "readings")
    return {key: _position(v) for key in keys if (v := getattr(arguments, key, None)) is not None}


def _position(given: str | list[str]) -> Any:
    if isinstance(given, list):
        return [_position(item) for item in given]
    return int(given) if given.isdecimal() else given


def _init(arguments: argparse.Namespace) -> None:
    from dynsrm.commands.init import UNSETTLED, starter_config
    from dynsrm.settings import parse
    from dynsrm.sources.files.reading import Reading

    config = starter_config(arguments.files, parse(Reading, _given(arguments)))
    print(config, end="")
    for line in config.splitlines():
        if line.startswith(f"# {UNSETTLED}") and not sys.stdout.isatty():
            print(f"dynsrm: {line[2:]}", file=sys.stderr)


def _run(arguments: argparse.Namespace) -> None:
    from dynsrm.config.experiment import read_config

    read_config([arguments.config])
    folder, options = _workflow_folder(), arguments.options
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(folder / "Snakefile")]
    command += ["--configfile", str(arguments.config.absolute()), "--quiet", "host"]
    command += ["--workflow-profile", str(folder / "profiles" / "default")]
    if "--slurm" in options:
        options.remove("--slurm")
        command += ["--profile", str(folder / "profiles" / "slurm")]
    elif not any(option.startswith("--profile") for option in options):
        command += ["--cores", "all"]
    os.execv(sys.executable, command + options)


def _simulate(arguments: argparse.Namespace) -> None:
    from dynsrm.commands.simulate import simulate_file
    from dynsrm.model.model import load
    from dynsrm.storage.atomic import write_text

    output = arguments.output
    if output and output.resolve() in (arguments.file.resolve(), arguments.model.resolve()):
        raise InputError(f"{output} is also read by this command. Give another name to -o.")
    frame, cautions = simulate_file(load(arguments.model), arguments.file, _given(arguments))
    if output and (output.is_file() or not output.exists()):
        write_text(output.resolve(), frame.to_csv(index=False))
    else:
        frame.to_csv(output or sys.stdout, index=False)
    for caution in cautions:
        print(f"dynsrm: {caution}", file=sys.stderr)
    if any(isinstance(caution, DivergenceWarning) for caution in cautions):
        sys.exit(1)


def _check(arguments: argparse.Namespace) -> None:
    from dynsrm.commands.check import read_new_data
    from dynsrm.model.model import load
    from dynsrm.model.verdict import check
    from dynsrm.storage.atomic import write_text

    if arguments.output and arguments.output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o names a page, and {arguments.output} is none. End its name in .html.")
    model = load(arguments.model)
    data = read_new_data(model, arguments.files, _given(arguments))
    verdict = check(model, data)
    print(verdict)
    if arguments.output:
        from dynsrm.report.model_pages import check_page

        write_text(arguments.output, check_page(model, data, verdict, arguments.model.name))
    sys.exit(0 if verdict.holds else REFUTED)


def _export(arguments: argparse.Namespace) -> None:
    from dynsrm.commands.export import export_file

    export_file(arguments.model, arguments.output)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dynsrm", description="Identify a nonlinear system, with a certificate of the error."
    )
    parser.add_argument("--version", action="version", version=f"dynsrm {__version__}")
    commands = parser.add_subparsers(required=True, metavar="command")

    def add(
        name: str, function: Any, about: str, options: dict[str, str]
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=about, description=f"{about.capitalize()}.")
        command.set_defaults(command=function)
        for key, text in options.items():
            command.add_argument(f"--{key.replace('_', '-')}", help=text)
        return command

    init = add("init", _init, "print a starter config for data files", READING)
    init.add_argument("files", nargs="+", help="tables or files of arrays, or patterns for them")

    run = add("run", _run, "run a config's experiments on all cores, and write ./results", {})
    run.add_argument("config", type=Path, help="a YAML file with `experiments`")
    about = "--slurm to submit to a cluster, and any of Snakemake's options"
    run.add_argument("options", nargs=argparse.REMAINDER, help=about)

    simulate = add("simulate", _simulate, "run a saved model on new data", READING)
    simulate.add_argument("model", type=Path, help="a model.nc")
    simulate.add_argument("file", type=Path, help="the inputs, and the first rows of the states")
    simulate.add_argument("-o", "--output", type=Path, help="a CSV file (default: standard output)")

    check = add("check", _check, "say whether new data refute a saved model's claims", READING)
    check.add_argument("model", type=Path, help="a model.nc")
    check.add_argument("files", nargs="+", help="the new states and inputs")
    check.add_argument("-o", "--output", type=Path, help="also write this HTML page")

    export = add("export", _export, "write a saved model for use outside this program", {})
    export.add_argument("model", type=Path, help="a model.nc")
    about = "plant.c for C and its header, plant.fmu for an FMU, or plant.tex for the equations"
    export.add_argument("-o", "--output", type=Path, required=True, help=about)

    for command in (simulate, check):
        for key in ("states", "inputs"):
            command.add_argument(
                f"--{key}", nargs="+", help=f"the {key}' columns, if named otherwise"
            )
        command.add_argument("--missing", nargs="*", help="numbers that mark a lost sample, if any")
        command.add_argument("--readings", nargs="+", help="numbers such as 9999 that are readings")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        arguments.command(arguments)
    except BrokenPipeError:
        os._exit(1)  # The reader, such as `head`, has all that it wants.
    except (InputError, OSError) as error:
        sys.exit(f"{ERROR_MARK}{error}")
