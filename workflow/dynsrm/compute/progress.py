"""One live line: the classes in training, and the time left."""

import sys
from typing import Any

QUIET_SECONDS = 1


class Progress:
    """It shows in a terminal or a notebook only, once the work has lasted a second."""

    def __init__(self, total: int = 0) -> None:
        self._bar: Any = None
        self._running: dict[int, str] = {}
        if sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from tqdm import std

            layout = "{n} of {total} done, {remaining} left: {desc}"
            self._bar = std.tqdm(
                total=total,
                bar_format=layout,
                leave=False,
                delay=QUIET_SECONDS,
                smoothing=0,
                miniters=0,
                mininterval=0,
                dynamic_ncols=True,
            )

    def begin(self, job: int, name: str) -> None:
        self._running[job] = name
        self._show(0)

    def end(self, job: int) -> None:
        self._running.pop(job, None)
        self._show(1)

    def expect(self, total: int) -> None:
        if self._bar is not None:
            self._bar.total = total

    def clear(self) -> None:
        """Make room for another line. The next change draws this one again."""
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _show(self, done: int) -> None:
        if self._bar is not None:
            self._bar.set_description_str(", ".join(list(self._running.values())), refresh=False)
            self._bar.update(done)
