"""dynsrm's defaults beside jax-sysid, SysIdentPy and a tuned ARX, on recordings and on cases.

Figures are free-run RMSE and CPU seconds. A line that begins with = has medians over the seeds.
Develop on the default split, and keep `--split test` for the finished defaults.

jax-sysid pins its own JAX, so it has an environment of its own:
    python -m venv FOLDER && FOLDER/bin/pip install jax-sysid
"""

import argparse
import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import scoreboard_dynsrm
import scoreboard_figures as figures
import scoreboard_peers as peers
import scoreboard_sets as sets
import yaml
from scoreboard_problem import Problem

NAMES = [*sets.RECORDINGS, *sets.CASES]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="the folder of public recordings")
    add("cases", type=Path, help="the path of cases.py")
    add(
        "--split",
        choices=("development", "test"),
        default="development",
        help="development scores on the last third of the training data, and on other case seeds",
    )
    add("--only", nargs="+", choices=NAMES, default=NAMES, metavar="SET", help=", ".join(NAMES))
    add("--seeds", type=int, default=3, help="how many, from 0 (default: 3)")
    add("--effort", choices=("quick", "default", "thorough"), default="default")
    add("--classes", type=yaml.safe_load, help="YAML, such as '{family: linear, history: [2, 8]}'")
    add("--rows", action="store_true", help="print each class's row, and the cautions")
    add("--no-peers", action="store_true", help="run no peer; kept results are still shown")
    add("--peers-only", action="store_true", help="do not run dynsrm")
    add("--jax", type=Path, help="jax-sysid's virtual environment")
    add("--jax-rows", type=int, default=8000, help="the most rows of one fit (default: 8000)")
    add("--keep", type=Path, help="a folder of results; dynsrm's hold until its source changes")
    return parser.parse_args()


class Scoreboard:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.failures = options, []
        self.settings = {"effort": options.effort, "classes": options.classes}
        self.version = scoreboard_dynsrm.fingerprint(self.settings)

    def result(self, name: str, seed: int, tool: str, run: Callable | None) -> dict | None:
        """The kept result, or else `run`'s. A failure is printed, and the suite goes on."""
        keep = self.options.keep
        file = keep and keep / self.options.split / name / f"{tool}.{seed}.json"
        if file and file.exists():
            return json.loads(file.read_text())
        if run is None:
            return None
        try:
            result = run()
        except Exception:
            traceback.print_exc()
            self.failures.append(f"{tool} on {name}, seed {seed}")
            return None
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            partly = file.with_suffix(f".{os.getpid()}")
            partly.write_text(json.dumps(result))
            partly.replace(file)
        return result

    def peer_results(self, name: str, seed: int, problem: Problem) -> dict[str, dict | None]:
        options, results = self.options, {}
        if seed == 0 or name in sets.CASES:
            for tool, peer in peers.DETERMINISTIC.items():
                run = None if options.no_peers else partial(peer, problem)
                results[tool] = self.result(name, seed, tool, run)
        run = partial(peers.jax_sysid, problem, options.jax, options.jax_rows, seed)
        run = run if options.jax and not options.no_peers else None
        return results | {"jax-sysid": self.result(name, seed, f"jax-{options.jax_rows}", run)}

    def board(self, name: str) -> figures.Board:
        options, board = self.options, {}
        development = options.split == "development"
        for seed in range(options.seeds):
            if name in sets.CASES:
                problem = sets.case(name, options.cases, development, seed)
            else:
                problem = sets.recording(name, options.data, development)
            results = {}
            if not options.peers_only:
                run = partial(scoreboard_dynsrm.run, problem, self.settings, seed)
                results["dynsrm"] = self.result(name, seed, f"dynsrm-{self.version}", run)
                if results["dynsrm"]:
                    figures.print_run(name, seed, results["dynsrm"], options.rows)
            if problem.tests:
                results |= self.peer_results(name, seed, problem)
            for tool, result in results.items():
                if result:
                    board.setdefault(tool, []).append(result)
        return board


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    scoreboard, boards = Scoreboard(parse()), {}
    for name in scoreboard.options.only:
        if board := scoreboard.board(name):
            boards[name] = board
            figures.print_set(name, board)
    groups = {"Recordings": sets.RECORDINGS, "Cases": sets.CASES}
    parts = {title: {n: boards[n] for n in names if n in boards} for title, names in groups.items()}
    for title, part in (parts | {"All": boards} if all(parts.values()) else parts).items():
        figures.print_suite(f"{title}, {scoreboard.options.split} split", part)
    if scoreboard.failures:
        sys.exit(
            f"\nThese failed, and the figures leave them out: {'; '.join(scoreboard.failures)}"
        )


if __name__ == "__main__":
    main()
