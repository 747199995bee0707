"""`serve` beside LangGraph: durable turns with a model that answers at once.

Both use SQLite with `synchronous = FULL`, and store each turn before they answer it. Ours is reached
over HTTP, by a client on the same cores; LangGraph is called in its own process. It runs in a network
namespace with only loopback. `--alone` leaves the peer out, and `--small` is for trying the script.
"""

import asyncio
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import PEERS, ROOT, TACKROOM, Machine, machine, only_loopback

SMALL = "--small" in sys.argv
CONVERSATIONS, TURNS, ROUNDS = (50, 10, 1) if SMALL else (50, 100, 5)
YOUNG, OLD, WINDOW, WATCHED = 20, 100 if SMALL else 2000, 20, 20
PEER = [str(PEERS / "langgraph/bin/python"), str(ROOT / "bench/chat_langgraph.py")]
TOKEN = "a-token-for-the-benchmark"


def reply(amount: int) -> dict[str, Any]:
    start = {"do": "start", "use_case": "dispute"}
    fact = {"do": "correct", "field": "amount", "value": amount, "quote": f"{amount} euros"}
    return {"when": f"{amount} euros", "output": {"commands": [start, fact]}}


PROJECT = {
    ".tackroom/tackroom.yaml": "model: instant\nmodels: { instant: { script: replies.yaml } }\n",
    ".tackroom/replies.yaml": json.dumps([reply(40), reply(41)]),
    ".tackroom/usecases/dispute.yaml": """
description: Dispute a card charge
fields:
  amount: { type: number }
  reason: { type: string, enum: [fraud, duplicate], ask: "Why do you dispute it?" }
action: { handoff: disputes }
""",
}


@dataclass
class Conversation:
    """One user on one connection, who changes the amount with every message."""

    name: str
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    turns: int = 0

    async def turn(self) -> float:
        amount, began = 40 + self.turns % 2, time.perf_counter()
        self.turns += 1
        body = f'{{"id": "m{self.turns:04}", "text": "It was {amount} euros"}}'
        self.writer.write(
            f"POST /v1/conversations/{self.name}/messages HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        answer = json.loads(await self.reader.readexactly(length))
        assert head.startswith(b"HTTP/1.1 200"), answer
        assert [fact["value"] for fact in answer["state"]["collectedFacts"]] == [amount], answer
        return time.perf_counter() - began

    async def talk_until(self, turns: int) -> list[float]:
        return [await self.turn() for _ in range(turns - self.turns)]


@dataclass
class Server:
    pid: int
    port: int
    database: Path

    async def conversations(self, prefix: str, count: int) -> list[Conversation]:
        return [
            Conversation(f"{prefix}{n}", *await asyncio.open_connection("127.0.0.1", self.port))
            for n in range(count)
        ]

    def cpu(self) -> float:
        ticks = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def number(self, query: str) -> int:
        with closing(sqlite3.connect(self.database)) as db:
            return int(db.execute(query).fetchone()[0])

    def bytes(self) -> int:
        return self.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")


@asynccontextmanager
async def serving(scratch: Machine) -> AsyncIterator[Server]:
    scratch.write(PROJECT)
    env = scratch.env | {"TACKROOM_TOKEN": TOKEN, "TACKROOM_HOME": str(scratch.root / "state")}
    unlimited = ["--max-texts", "100000000", "--max-requests", "100000000"]
    command = [TACKROOM, "serve", "--json", "--listen", "127.0.0.1:0", *unlimited]
    process = await asyncio.create_subprocess_exec(
        *command, cwd=scratch.repo, env=env, stdout=subprocess.PIPE
    )
    try:
        assert process.stdout
        url = json.loads(await process.stdout.readuntil(b"\n}"))["url"]
        yield Server(process.pid, int(url.rpartition(":")[2]), scratch.root / "state/store.db")
    finally:
        process.terminate()
        await process.wait()


async def talk_until(conversations: list[Conversation], turns: int) -> list[float]:
    each = await asyncio.gather(*(one.talk_until(turns) for one in conversations))
    return [seconds for one in each for seconds in one]


async def ours(conversations: int, turns: int) -> dict[str, Any]:
    with machine() as scratch:
        async with serving(scratch) as server:
            users = await server.conversations("c", conversations)
            used, began = server.cpu(), time.perf_counter()
            seconds = await talk_until(users, turns)
            wall, cpu = time.perf_counter() - began, server.cpu() - used
            assert server.number("SELECT COUNT(answer) FROM entries") == conversations * turns
            p99 = statistics.quantiles(seconds, n=100)[-1]
            return {"wall": wall, "cpu": cpu, "peak_mib": server.peak_mib(), "p99": p99}


def theirs(manner: str, keeps: str, conversations: int, turns: int) -> Any:
    with machine() as scratch:
        work = [str(scratch.root / "peer.db"), manner, keeps, str(conversations), str(turns)]
        return json.loads(scratch.must([*PEER, *work]).stdout)


def throughput(conversations: int, turns: int) -> list[float]:
    """Turns a second, ours first. The rounds alternate, so that a drifting machine treats all alike."""
    rounds: dict[str, list[dict[str, Any]]] = {}
    for _ in range(ROUNDS):
        rounds.setdefault("tackroom", []).append(asyncio.run(ours(conversations, turns)))
        for manner in [] if "--alone" in sys.argv else ["sync", "async"]:
            ran = theirs(manner, "latest", conversations, turns)
            rounds.setdefault(f"LangGraph, {manner}", []).append(ran)
    print(f"{conversations} at once, {turns} turns each, median of {ROUNDS}:")
    rates, total = [], conversations * turns
    for name, runs in rounds.items():
        mid = {
            key: statistics.median(run[key] for run in runs) for key in ("wall", "cpu", "peak_mib")
        }
        walls = sorted(run["wall"] for run in runs)
        rates.append(total / mid["wall"])
        print(
            f"  {name}: {rates[-1]:.0f} turns/s ({total / walls[-1]:.0f} to {total / walls[0]:.0f}), "
            f"{mid['cpu'] / total * 1000:.2f} CPU ms a turn, {mid['peak_mib']:.0f} MiB"
        )
    p99 = statistics.median(run["p99"] for run in rounds["tackroom"])
    print(f"  99% of our turns within {p99 * 1000:.1f} ms")
    if rates[1:]:
        print(f"  {rates[0] / max(rates[1:]):.1f} times the faster LangGraph", flush=True)
    return rates


def show_age(name: str, turn: int, seconds: float, size: float) -> None:
    print(f"  {name}, turn {turn}: {seconds * 1000:.2f} ms, {size:.0f} bytes more on disk")


async def our_ageing() -> None:
    """Young and old conversations share one store, and take their timed turns alternately."""
    with machine() as scratch:
        async with serving(scratch) as server:
            groups, sizes = {}, {}
            for age in (OLD, YOUNG):
                groups[age] = await server.conversations(f"{age:04}-", WATCHED)
                await talk_until(groups[age], age - WINDOW // 2)
                before = server.bytes()
                await talk_until(groups[age], age + WINDOW // 2)
                sizes[age] = (server.bytes() - before) / WINDOW / WATCHED
            groups[YOUNG] = await server.conversations("time-", WATCHED)
            await talk_until(groups[YOUNG], YOUNG - WINDOW // 2)
            seconds: dict[int, list[float]] = {YOUNG: [], OLD: []}
            for _ in range(WINDOW):
                for young, old in zip(groups[YOUNG], groups[OLD], strict=True):
                    seconds[YOUNG].append(await young.turn())
                    seconds[OLD].append(await old.turn())
            for age, taken in seconds.items():
                show_age("tackroom", age, statistics.median(taken), sizes[age])


def their_ageing() -> None:
    ran = theirs("sync", "history", 1, OLD + WINDOW // 2)
    for age in (YOUNG, OLD):
        first, last = age - WINDOW // 2 - 1, age + WINDOW // 2 - 1
        size = (ran["sizes"][last] - ran["sizes"][first]) / WINDOW
        seconds = statistics.median(ran["seconds"][first:last])
        show_age("LangGraph with the messages in its state", age, seconds, size)


def main() -> None:
    only_loopback()
    throughput(CONVERSATIONS, TURNS)
    throughput(1, 10 * TURNS)
    print("One turn, by the age of its conversation:")
    asyncio.run(our_ageing())
    if "--alone" not in sys.argv:
        their_ageing()


if __name__ == "__main__":
    main()
