"""`eval --cluster`: how it scales with workers, and what a trial costs each part of a cluster.

It starts Temporal's development server and a Postgres that syncs each commit, on loopback. The model
is a script. `--small` is for trying the script.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

from evals import Model
from harness import TACKROOM, Machine
from postgres import Postgres, machine_on, postgres

SMALL = "--small" in sys.argv
SLOTS = 4
WAITING_TRIALS, WAIT = (16, 1.0) if SMALL else (64, 8.0)
QUICK_TRIALS = 100 if SMALL else 2000


def cpu(pid: int) -> float:
    """Of a live process, and of the children that it has waited for."""
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


@contextmanager
def running(command: list[str], env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as it:
        try:
            yield it
        finally:
            it.kill()


@contextmanager
def temporal(scratch: Machine) -> Iterator[tuple[str, int]]:
    """Its address and its process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    serve = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    ask = ["temporal", "workflow", "count", "--address", f"127.0.0.1:{port}"]
    env = scratch.env | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with running(serve, env) as server:
        while subprocess.run(ask, env=env, capture_output=True, check=False).returncode != 0:
            assert server.poll() is None, "Temporal did not start"
            time.sleep(0.1)
        yield ask[-1], server.pid


@contextmanager
def model(wait: float) -> Iterator[str]:
    class Slow(Model):
        def do_POST(self) -> None:
            time.sleep(wait)
            super().do_POST()

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@dataclass
class Took:
    seconds: float
    cpu: dict[str, float]
    """Seconds, by part."""
    worker_mib: float
    commits: int


def evaluate(server: Postgres, workers: int, slots: int, trials: int, wait: float) -> Took:
    """One eval on a new cluster, from the command's start to its end."""
    with ExitStack() as stack:
        scratch = stack.enter_context(machine_on(server))
        address, temporal_pid = stack.enter_context(temporal(scratch))
        url = stack.enter_context(model(wait))
        settings = {
            "agent": {"kind": "builtin", "model": "m", "tools": []},
            "models": {"m": {"api": "openai-chat", "base_url": url, "name": "m"}},
        }
        cases = (
            {"id": f"c{n}", "prompt": f"Order {n}", "must_include": [f"{n}"]} for n in range(trials)
        )
        scratch.write(
            {
                ".tackroom/tackroom.yaml": json.dumps(settings),
                ".tackroom/evals/a.jsonl": "\n".join(map(json.dumps, cases)),
            }
        )
        scratch.commit()
        scratch.sh(
            "git clone --quiet --bare . ../remote.git && git remote add origin ../remote.git"
        )
        database = scratch.env["TACKROOM_DB"]
        count = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()"
        postgres_before = server.cpu()

        with ExitStack() as hired:
            pids = []
            for number in range(workers):
                command = [TACKROOM, "worker", "--cluster", address, "--jobs", str(slots)]
                env = scratch.env | {"TACKROOM_HOME": str(scratch.root / f"worker{number}")}
                worker = hired.enter_context(running(command, env))
                assert worker.stdout and worker.stdout.readline().startswith(b"Worker")
                pids.append(worker.pid)

            temporal_before, workers_before = cpu(temporal_pid), sum(map(cpu, pids))
            client_before, began = waited_for(), time.perf_counter()
            jobs = str(max(256, 2 * workers * slots))
            command = [TACKROOM, "eval", "--cluster", address, "--jobs", jobs, "--json"]
            ran = subprocess.run(
                command, cwd=scratch.repo, env=scratch.env, capture_output=True, check=False
            )
            seconds = time.perf_counter() - began
            assert ran.returncode == 0, ran.stderr.decode()
            assert json.loads(ran.stdout)["agent_runs"] == trials
            used = {
                "client": waited_for() - client_before,
                "workers": sum(map(cpu, pids)) - workers_before,
                "Temporal": cpu(temporal_pid) - temporal_before,
            }
            worker_mib = max(map(peak_mib, pids))
        used["Postgres"] = server.cpu() - postgres_before
        return Took(seconds, used, worker_mib, int(server.sql(database, count)))


def waited_for() -> float:
    times = os.times()
    return times.children_user + times.children_system


def show(name: str, trials: int, took: Took) -> None:
    parts = ", ".join(f"{part} {1000 * used / trials:.1f}" for part, used in took.cpu.items())
    print(
        f"{name}: {took.seconds:.1f} s, {trials / took.seconds:.1f} trials a second\n"
        f"  a trial: CPU ms of {parts}; {took.commits / trials:.1f} transactions\n"
        f"  a worker: {took.worker_mib:.0f} MiB",
        flush=True,
    )


def scaling(server: Postgres) -> float:
    """How many times as fast four workers are as one, on trials that wait for their model."""
    seconds = []
    for workers in (1, 4):
        took = evaluate(server, workers, SLOTS, WAITING_TRIALS, WAIT)
        show(
            f"{WAITING_TRIALS} trials of {WAIT} s, {workers} x {SLOTS} slots", WAITING_TRIALS, took
        )
        seconds.append(took.seconds)
    return seconds[0] / seconds[1]


if __name__ == "__main__":
    with postgres("-cmax_connections=120") as database_server:
        ratio = scaling(database_server)
        print(f"Four workers are {ratio:.2f} times as fast as one; the aim is 3.5.", flush=True)
        took = evaluate(database_server, 4, 16, QUICK_TRIALS, 0)
        show(f"{QUICK_TRIALS} trials that do not wait, 4 x 16 slots", QUICK_TRIALS, took)
        if not SMALL:
            took = evaluate(database_server, 100, SLOTS, 1600, 30)
            show(f"1600 trials of 30 s, 100 x {SLOTS} slots", 1600, took)
    sys.exit(0 if SMALL or ratio >= 3.5 else 1)
