"""Fitting classes on several cores, outside the workflow. The figures are those of one core."""

import atexit
import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from dynsrm.compute.memory import available_megabytes
from dynsrm.compute.programs import load_interpreter
from dynsrm.compute.progress import Progress
from dynsrm.learn.holdout import Holdout
from dynsrm.learn.training import Candidate, Task, train_class

# A worker takes a second or two to load, so a call that ends sooner than this starts none.
PATIENCE = 0.5
WORKER_BYTES, DATA_COPIES = 4e8, 12


def train_classes(
    tasks: Sequence[Task], holdout: Holdout, cores: int | None, progress: Progress
) -> list[Candidate]:
    """This process fits classes from the start, and workers join it once they have loaded."""
    if len(tasks) == 1:
        progress.begin(0, tasks[0].model_class.label)
        fit = train_class(tasks[0], holdout)
        progress.end(0)
        return [fit]
    costs = [task.cost(holdout.sizes) for task in tasks]
    queue = _Queue(tasks, sorted(range(len(tasks)), key=lambda at: -costs[at].operations), progress)
    size = holdout.train.states.size + holdout.train.inputs.size
    each = WORKER_BYTES + 8 * (max(cost.values for cost in costs) + DATA_COPIES * size)
    most = min(len(tasks), int(1e6 * available_megabytes() / each))
    # A copy, since this thread adds to its own cached parts while another pickles them.
    given = Holdout(replace(holdout.train), holdout.seed)
    arguments = (given, cores, max(cost.threads for cost in costs), most)
    timer = threading.Timer(PATIENCE, queue.hire, arguments)
    # A process in the user's own pool has its share of the cores already.
    if cores != 1 and (cores or not multiprocessing.parent_process()):
        timer.start()
    try:
        return queue.work(holdout)
    finally:
        timer.cancel()
        queue.abandon()


def _fit(task: Task, holdout: Holdout) -> Candidate:
    """On as many threads as the workflow's job has, wherever it runs."""
    pools = ThreadpoolController()
    allowed = min((pool["num_threads"] for pool in pools.info()), default=1)
    with pools.limit(limits=min(allowed, task.cost(holdout.sizes).threads)):
        return train_class(task, holdout)


def _load() -> None:
    """Finding this function makes a worker import the families too."""
    load_interpreter()


@lru_cache(maxsize=1)
def _pool(count: int, owner: int) -> Any:
    """Workers that serve the next call too, unless it is in a fork of the process `owner`.

    Unlike multiprocessing's, they do not run the user's script again. loky's reusable ones belong
    to the thread that asks for them, and each call asks from a new thread.
    """
    import loky

    return loky.ProcessPoolExecutor(count, timeout=60)


# loky prints an error for a pool that outlives the modules.
atexit.register(_pool.cache_clear)


class _Queue:
    def __init__(self, tasks: Sequence[Task], order: list[int], progress: Progress) -> None:
        self.tasks, self.waiting, self.progress = tasks, deque(order), progress
        self.fits: dict[int, Candidate] = {}
        self.changed = threading.Condition()
        self.workers: Any = None

    def _take(self) -> int | None:
        with self.changed:
            if not self.waiting:
                return None
            self.progress.begin(self.waiting[0], self.tasks[self.waiting[0]].model_class.label)
            return self.waiting.popleft()

    def _deliver(self, at: int, fit: Candidate) -> None:
        with self.changed:
            self.fits[at] = fit
            self.progress.end(at)
            self.changed.notify()

    def work(self, holdout: Holdout) -> list[Candidate]:
        while len(self.fits) < len(self.tasks):
            if (at := self._take()) is not None:
                self._deliver(at, _fit(self.tasks[at], holdout))
            with self.changed:
                self.changed.wait_for(lambda: self.waiting or len(self.fits) == len(self.tasks))
        return [self.fits[at] for at in range(len(self.tasks))]

    def hire(self, holdout: Holdout, cores: int | None, threads: int, most: int) -> None:
        import loky

        count = min((cores or loky.cpu_count()) // threads, most) - 1
        if count > 0 and self.waiting:
            self.workers = _pool(count, os.getpid())
            for _ in range(count):
                threading.Thread(
                    target=self._feed, args=(self.workers, holdout), daemon=True
                ).start()

    def _feed(self, workers: Any, holdout: Holdout) -> None:
        """A fit that fails in a worker goes back to the caller, where any error is then raised."""
        at = None
        try:
            workers.submit(_load).result()
            while (at := self._take()) is not None:
                self._deliver(at, workers.submit(_fit, self.tasks[at], holdout).result())
        except Exception:
            _pool.cache_clear()  # A pool that has lost a worker takes no more work.
        if at is not None:
            with self.changed:
                self.waiting.append(at)
                self.changed.notify()

    def abandon(self) -> None:
        """After an error or Ctrl-C, nothing goes on in the background."""
        self.waiting.clear()
        if self.workers and len(self.fits) < len(self.tasks):
            _pool.cache_clear()
            self.workers.shutdown(wait=False, kill_workers=True)
