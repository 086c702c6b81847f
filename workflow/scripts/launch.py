"""Run the script that the arguments name: forked from the run's warm process, if it has one.

See dynsrm.pipeline.warm_process. This file imports little, since it runs for every job.
"""

import marshal
import os
import socket
import sys

name = os.environ.get("DYNSRM_WARM_PROCESS")
with socket.socket(socket.AF_UNIX) as connection:
    # The warm process has loaded its libraries for one thread.
    if name and os.environ.get("OMP_NUM_THREADS") == "1" and not connection.connect_ex(f"\0{name}"):
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(marshal.dumps((sys.argv[1:], dict(os.environ))))
        sys.exit((connection.recv(1) or b"\1")[0])
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
