"""A real PostgreSQL and a real Dask cluster, on loopback, for as long as a `with` block lasts."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

PASSWORD = "hunter2-not-for-logs"
COMMAND = [sys.executable, "-c", "from context_engine.cli import main; main()"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres_programs():
    """The folder of `initdb`, which Debian keeps off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    return Path(found[0]).parent if found else None


@contextmanager
def running(command, **options):
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


@contextmanager
def postgres():
    """Gives the server's URL, and `control`, which runs `pg_ctl`."""
    programs, port = postgres_programs(), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True)

        def control(action):
            run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''", action)

        run("initdb", "-U", "engine", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        control("start")
        try:
            yield SimpleNamespace(url=f"postgresql://engine:{PASSWORD}@127.0.0.1:{port}/postgres", control=control)
        finally:
            control("stop")


@contextmanager
def dask_cluster(folder, **variables):
    """A scheduler and two workers. Each worker has a folder and a home of its own, and these variables."""
    from distributed import Client

    dask, port = [sys.executable, "-m", "dask"], free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, command, **more):
            (home := Path(folder, name)).mkdir()
            log = stack.enter_context((home / "log").open("w"))
            env = os.environ | {"CONTEXT_ENGINE_HOME": str(home)} | more
            return stack.enter_context(running([*dask, *command, *local], cwd=home, env=env, stderr=log))

        scheduler = start("scheduler", ["scheduler", "--port", port])
        worker = ["worker", address, "--nthreads", 8, "--no-nanny"]
        workers = [start(f"worker-{number}", worker, **variables) for number in range(2)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers, folder=Path(folder))
