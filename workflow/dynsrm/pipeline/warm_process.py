"""A process that loads the libraries once, and from which a local run's jobs are forked.

Loading takes a second, which is several times what a small fit does. A job stays a job of the DAG,
in a process of its own: `scripts/launch.py` hands over its arguments and its standard streams.
"""

import marshal
import multiprocessing
import os
import runpy
import secrets
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import wait

VARIABLE = "DYNSRM_WARM_PROCESS"
LOADED = (
    *("dynsrm.pipeline.data_job", "dynsrm.pipeline.stored", "dynsrm.report.page"),
    *("pandas", "scipy.optimize", "matplotlib.backends.backend_pdf"),
)
ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL")}


def start(environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """It ends when its standard input closes, and so with the caller. It needs Linux."""
    name = f"dynsrm-{secrets.token_hex(16)}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}")
        listener.listen(socket.SOMAXCONN)
        program = f"from {__name__} import serve; serve({listener.fileno()})"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment | ONE_THREAD,
            pass_fds=[listener.fileno()],
        )
    os.environ[VARIABLE] = name
    return process


def serve(descriptor: int) -> None:
    import gc

    from dynsrm.compute.programs import load_interpreter

    for module in LOADED:
        import_module(module)
    load_interpreter()
    # A collection in a job would otherwise copy every page that it shares with this process.
    gc.freeze()
    listener, forks = socket.socket(fileno=descriptor), multiprocessing.get_context("fork")
    running: dict[socket.socket, multiprocessing.process.BaseProcess] = {}
    try:
        while 0 not in (
            ready := wait([0, listener, *running, *(j.sentinel for j in running.values())])
        ):
            for connection, job in list(running.items()):
                if connection in ready or job.sentinel in ready:
                    _end(connection, running.pop(connection), cancelled=job.sentinel not in ready)
            if listener in ready and (request := _request(connection := listener.accept()[0])):
                others = [listener, connection, *running]
                running[connection] = forks.Process(target=_run, args=(*request, others))
                running[connection].start()
                for stream in request[0]:
                    os.close(stream)
    finally:
        # Python would wait for them, and a job in a compiled loop does not notice Ctrl-C.
        for job in running.values():
            job.kill()


def _request(connection: socket.socket) -> tuple[list[int], list[str], dict[str, str]] | None:
    """A job's streams, arguments and environment. The socket has no file, so no permissions."""
    _, user, _ = struct.unpack(
        "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    )
    if user != os.geteuid():
        connection.close()
        return None
    streams = socket.recv_fds(connection, 1, 3)[1]
    with connection.makefile("rb") as file:
        arguments, environment = marshal.load(file)
    return streams, arguments, environment


def _end(
    connection: socket.socket, job: multiprocessing.process.BaseProcess, cancelled: bool
) -> None:
    """Report the job's end as a shell would. A launcher that has hung up was cancelled."""
    with connection:
        if cancelled:
            job.kill()
        job.join()
        code = job.exitcode or 0
        with suppress(OSError):
            connection.send(bytes([code if code >= 0 else 128 - code]))


def _run(
    streams: list[int],
    arguments: list[str],
    environment: dict[str, str],
    others: list[socket.socket],
) -> None:
    import numpy as np

    for other in others:
        other.close()
    for target, stream in enumerate(streams):
        os.dup2(stream, target)
    os.environ.update(environment)
    sys.stdin, sys.argv = os.fdopen(0), arguments
    # A user's simulator may draw from this, and each job would then draw the same.
    np.random.seed()  # noqa: NPY002
    runpy.run_path(arguments[0], run_name="__main__")
