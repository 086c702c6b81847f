"""The scoreboard's printed figures. A `Board` holds one set's results, by tool and then by seed."""

import numpy as np

Board = dict[str, list[dict]]
# Kernel NARX is printed, but the gain is over these.
COUNTED = ("jax-sysid", "SysIdentPy", "ARX")
LARGEST_GAIN = 3
# A run is poor if it overflows, or has this many times the best peer's or best class's error.
POOR_AGAINST_PEER, POOR_AGAINST_CLASS = 1.15, 1.5


def _gmean(values) -> float:
    with np.errstate(divide="ignore"):
        return float(np.exp(np.mean(np.log(list(values)))))


def _ratio(above: float, below: float) -> float:
    return 1.0 if above == below else above / below


def _error(results: list[dict], test: str) -> float:
    return float(np.median([result["errors"][test] for result in results]))


def _seconds(results: list[dict]) -> float:
    return float(np.median([result["seconds"] for result in results]))


def _tests(board: Board) -> list[str]:
    return list(next(iter(board.values()))[0]["errors"])


def _best_peer(board: Board, test: str) -> float:
    return min(_error(board[peer], test) for peer in COUNTED if peer in board)


def _gains(board: Board) -> list[float]:
    """For each test set, the best peer's median error over dynsrm's."""
    if "dynsrm" not in board or not set(COUNTED) & set(board):
        return []
    return [_ratio(_best_peer(board, t), _error(board["dynsrm"], t)) for t in _tests(board)]


def _regret(result: dict) -> float:
    """The winner's error over that of the class which is best on the test sets together."""
    best = min(_gmean(row["errors"].values()) for row in result["classes"] if row["errors"])
    return _ratio(_gmean(result["errors"].values()), best)


def _poor(board: Board, result: dict) -> bool:
    behind = _gains(board) and any(
        error > POOR_AGAINST_PEER * _best_peer(board, test)
        for test, error in result["errors"].items()
    )
    return bool(behind) or result["overflow"] or _regret(result) > POOR_AGAINST_CLASS


def _listed(errors: dict[str, float]) -> str:
    return ", ".join(f"{test} {error:.4g}".strip() for test, error in errors.items())


def print_run(name: str, seed: int, result: dict, rows: bool) -> None:
    parts = [_listed(result["errors"])] if result["errors"] else []
    if result["own_error"] is not None:
        parts.append(f"by the case's own score {result['own_error']:.3g}")
    parts += [f"{result['seconds']:.1f} s", result["winner"]]
    if result["errors"]:
        parts.append(f"{_regret(result):.2f}× the best class")
    parts += ["OVERFLOW"] * result["overflow"] + [f"cautions: {len(result['cautions'])}"]
    print(f"{name}, seed {seed}: {'; '.join(parts)}")
    if not rows:
        return
    print(f"    {'validation':>10} {'test':>10} {'seconds':>8}")
    for row in sorted(
        result["classes"], key=lambda r: np.nan_to_num(r["validation_error"], nan=np.inf)
    ):
        test = " ".join(f"{error:10.4g}" for error in row["errors"].values())
        print(
            f"  {' *'[row['selected']]} {row['validation_error']:10.4g} {test:10} {row['fit_seconds']:8.2f}  {row['class']} ({row['status']})"
        )
    for caution in result["cautions"]:
        print(f"    Caution: {caution}")


def print_set(name: str, board: Board) -> None:
    """Medians over the seeds."""
    gains = _gains(board)
    for index, test in enumerate(_tests(board)):
        tools = [f"{t} {_error(r, test):.4g} ({_seconds(r):.1f} s)" for t, r in board.items()]
        gain = [f"gain {gains[index]:.2f}×"] if gains else []
        print(f"= {f'{name} {test}'.strip()}: {'; '.join(tools + gain)}")


def print_suite(title: str, boards: dict[str, Board]) -> None:
    """Each set counts once, however many test sets it has."""
    boards = {name: b for name, b in boards.items() if "dynsrm" in b and _tests(b)}
    if not boards:
        return
    print(f"\n{title} ({len(boards)})")
    if gains := {name: _gains(b) for name, b in boards.items() if _gains(b)}:
        mean = _gmean(_gmean(np.minimum(each, LARGEST_GAIN)) for each in gains.values())
        worst = min(gains, key=lambda name: min(gains[name]))
        print(
            f"  gain over the best peer, counting at most {LARGEST_GAIN}×: {mean:.2f}× on {len(gains)} sets; worst {min(gains[worst]):.2f}× ({worst})"
        )
    regrets = {name: np.median(list(map(_regret, b["dynsrm"]))) for name, b in boards.items()}
    worst = max(regrets, key=regrets.get)
    print(
        f"  winner over best class: {_gmean(regrets.values()):.2f}×; worst {regrets[worst]:.2f}× ({worst})"
    )
    runs = [(result, _poor(b, result)) for b in boards.values() for result in b["dynsrm"]]
    print(f"  overflows: {sum(result['overflow'] for result, _ in runs)} of {len(runs)} runs")
    if timed := [b for b in boards.values() if "jax-sysid" in b]:
        share = _gmean(_seconds(b["dynsrm"]) / _seconds(b["jax-sysid"]) for b in timed)
        print(f"  CPU time over jax-sysid's: {share:.2f}× on {len(timed)} sets")
    for kind, wanted in (("poor", True), ("good", False)):
        warned = [bool(result["cautions"]) for result, poor in runs if poor == wanted]
        print(f"  cautions on {kind} runs: {sum(warned)} of {len(warned)}")
