"""The store on Postgres beside SQLite: chat turns, a run's events, a command's start, and the copy.

It starts a server of its own on loopback, with Postgres' default settings, so every commit is synced.
The model answers at once. `--small` is for trying the script.
"""

import asyncio
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from chat import serving, talk_until
from harness import TACKROOM, Machine, machine

SMALL = "--small" in sys.argv
TURNS, STEPS, ROUNDS = (10, 20, 1) if SMALL else (100, 200, 5)
PROGRAMS = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
# Postgres refuses to run as root.
USER = 65534 if os.getuid() == 0 else None


@dataclass
class Postgres:
    pid: int
    port: int
    databases: int = 0

    def url(self, database: str) -> str:
        return f"postgres://bench@127.0.0.1:{self.port}/{database}"

    def sql(self, url: str, sql: str) -> str:
        return subprocess.check_output([PROGRAMS / "psql", "-XqAtc", sql, url], text=True).strip()

    def new_database(self) -> str:
        self.databases += 1
        self.sql(self.url("postgres"), f"CREATE DATABASE bench{self.databases}")
        return self.url(f"bench{self.databases}")

    def cpu(self) -> float:
        """Of the server and of every connection that has ended, once none is left."""
        clients = "SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'tackroom'"
        while self.sql(self.url("postgres"), clients) != "0":
            time.sleep(0.01)
        helpers = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        ticks = 0
        for pid in [str(self.pid), *helpers]:
            with suppress(OSError):
                times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
                ticks += sum(map(int, times))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def postgres(options: str = "") -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if USER:
            os.chown(folder, USER, USER)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program: str, *args: str) -> None:
            command = [str(PROGRAMS / program), "--pgdata=data", *args]
            subprocess.run(command, cwd=folder, env={}, user=USER, check=True, capture_output=True)

        run("initdb", "--username=bench", "--encoding=UTF8", "--auth=trust")
        run("pg_ctl", "start", "--log=log", f"--options=-p{port} -h127.0.0.1 -k. {options}")
        try:
            yield Postgres(int(Path(folder, "data/postmaster.pid").read_text().split()[0]), port)
        finally:
            run("pg_ctl", "stop")


@contextmanager
def machine_on(server: Postgres | None) -> Iterator[Machine]:
    with machine() as scratch:
        scratch.env["TACKROOM_HOME"] = str(scratch.root / "state")
        if server:
            scratch.env["TACKROOM_DB"] = server.new_database()
        yield scratch


def seconds(scratch: Machine, *args: str) -> float:
    began, command = time.perf_counter(), [TACKROOM, *args]
    subprocess.run(command, cwd=scratch.repo, env=scratch.env, check=True, capture_output=True)
    return time.perf_counter() - began


async def turns(scratch: Machine, instances: int, conversations: int, each: int) -> list[float]:
    """Turns a second, and the milliseconds within which 99% were answered."""
    async with AsyncExitStack() as stack:
        users = []
        for number in range(instances):
            instance = await stack.enter_async_context(serving(scratch))
            users += await instance.conversations(f"{number}-", conversations // instances)
        began = time.perf_counter()
        taken = await talk_until(users, each)
        rate = len(taken) / (time.perf_counter() - began)
        return [rate, statistics.quantiles(taken, n=100)[-1] * 1000]


def chat(server: Postgres, instances: int, conversations: int, each: int) -> None:
    rounds: dict[str, list[list[float]]] = {"SQLite": [], "Postgres": []}
    for _ in range(ROUNDS):
        for name, store in zip(rounds, [None, server], strict=True):
            with machine_on(store) as scratch:
                used = server.cpu()
                figures = asyncio.run(turns(scratch, instances, conversations, each))
                cpu = (server.cpu() - used) / conversations / each
                rounds[name].append([*figures, cpu * 1000])
    print(f"{instances} serving {conversations} at once, {each} turns each:")
    for name, taken in rounds.items():
        rates, p99, cpu_ms = (sorted(column) for column in zip(*taken, strict=True))
        print(
            f"  {name}: {statistics.median(rates):.0f} turns/s ({rates[0]:.0f} to {rates[-1]:.0f}), "
            f"99% within {statistics.median(p99):.1f} ms, "
            f"{statistics.median(cpu_ms):.2f} CPU ms a turn in Postgres"
        )


def runs(server: Postgres) -> None:
    steps = "".join(f"  - {{ id: s{n}, run: 'true' }}\n" for n in range(STEPS))
    print(f"A flow of {STEPS} steps that do nothing, and `runs` after it:")
    for name, store in [("SQLite", None), ("Postgres", server)]:
        with machine_on(store) as scratch:
            scratch.write({".tackroom/flows/f.yaml": f"steps:\n{steps}"})
            scratch.commit()
            used = server.cpu()
            wall = statistics.median(seconds(scratch, "run", "f") for _ in range(ROUNDS))
            cpu = server.cpu() - used
            listing = statistics.median(seconds(scratch, "runs") for _ in range(4 * ROUNDS))
            print(f"  {name}: {wall / STEPS * 1000:.2f} ms a step, {listing * 1000:.0f} ms to list")
            if store:
                counts = "SELECT COUNT(*), COUNT(DISTINCT xmin::text) FROM events"
                events, commits = map(
                    int, server.sql(scratch.env["TACKROOM_DB"], counts).split("|")
                )
                print(
                    f"  {events} events in {commits} commits, "
                    f"{cpu / commits * 1000:.2f} CPU ms a commit in Postgres"
                )


def copy(server: Postgres) -> None:
    with machine_on(None) as scratch:
        asyncio.run(turns(scratch, 1, 50, 20 * TURNS))
        mib = (scratch.root / "state/store.db").stat().st_size / 2**20
        scratch.env["TACKROOM_DB"] = server.new_database()
        print(f"Copying {50 * 20 * TURNS} turns, {mib:.0f} MiB:")
        for name in ["once", "again"]:
            timed = ["time", "--format=%e s, %M KiB", TACKROOM, "store", "copy"]
            ran = subprocess.run(timed, env=scratch.env, check=True, capture_output=True, text=True)
            print(f"  {name}: {ran.stderr.strip()}")


def main() -> None:
    with postgres() as server:
        chat(server, 1, 50, TURNS)
        chat(server, 2, 50, TURNS)
        chat(server, 1, 1, 10 * TURNS)
        runs(server)
        copy(server)


if __name__ == "__main__":
    main()
