"""The `dynsrm` command. It imports the rest only once a command needs it."""

import argparse
import os
import sys
from pathlib import Path

from dynsrm.errors import InputError


def _workflow_folder() -> Path:
    """A wheel carries the workflow inside the package; in a clone it surrounds it."""
    package = Path(__file__).resolve().parent
    return package / "packaged" if (package / "packaged").is_dir() else package.parents[1]


def _run(arguments: argparse.Namespace) -> None:
    from dynsrm.experiment import read_config

    read_config([arguments.config])
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--snakefile",
        str(_workflow_folder() / "Snakefile"),
    ]
    command += ["--configfile", str(arguments.config.absolute()), "--cores", "all"]
    os.execv(sys.executable, command + arguments.options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dynsrm", description="Identify a nonlinear system, with a certificate of the error."
    )
    commands = parser.add_subparsers(required=True, metavar="command")

    about = "run a config's experiments on all cores, and write ./results"
    run = commands.add_parser("run", help=about, description=about)
    run.add_argument("config", type=Path, help="a YAML file with `experiments`")
    run.add_argument("options", nargs=argparse.REMAINDER, help="passed on to Snakemake")
    run.set_defaults(command=_run)
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        arguments.command(arguments)
    except InputError as error:
        sys.exit(f"dynsrm: error: {error}")
