"""How fast `tackroom ui` lists a full store and opens a long run, over HTTP and in Chromium."""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from harness import TACKROOM, Machine, machine

TIMES = 9
STEPS = 20
WORDS = ["cart", "total", "login", "retry", "cache", "export", "invoice", "search", "timeout"]
OUTPUT = "let value = compute(input, options); // keeps the result for the next caller\n" * 13
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--window-size=1280,800",
]
# From the start of the navigation until the frame after the loaded page's first is due.
PAINTED = """
const done = arguments[0];
requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now())));
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Its name, its path, and a text that it must hold.
Page = tuple[str, str, str]


def real_run(scratch: Machine) -> sqlite3.Connection:
    """A run of the engine itself, as a pattern for the others."""
    agent = {"kind": "command", "run": "cat > /dev/null; echo $$ >> work"}
    steps = [{"id": f"s{n}", "prompt": "Go", "checks": [{"run": "true"}]} for n in range(STEPS)]
    scratch.write(
        {
            ".tackroom/tackroom.yaml": json.dumps({"agent": agent, "sandbox": "off"}),
            ".tackroom/flows/f.yaml": json.dumps({"steps": steps}),
        }
    )
    scratch.commit()
    scratch.env["TACKROOM_HOME"] = str(scratch.root / "state")
    scratch.must([TACKROOM, "run", "f", "The long run"])
    store = sqlite3.connect(scratch.root / "state/store.db")
    store.row_factory = sqlite3.Row
    return store


def turn(number: int) -> list[dict[str, Any]]:
    path = f"src/module_{number}.rs"
    usage = {"input": 900, "output": 80, "cache_read": 20_000, "cache_write": 0}
    call = {"id": str(number), "name": "read_file", "input": {"path": path}}
    return [
        {"type": "message", "text": f"Next I will read {path}, to see who calls it."},
        {"type": "tool_call", **call, "action": {"is": "read_file", "path": path}},
        {"type": "spent", "model": "m", "calls": 1, "usage": usage, "cost": {"known": 0.01}},
        {"type": "tool_result", "id": str(number), "ok": True, "output": OUTPUT},
    ]


def lengthen(store: sqlite3.Connection, events: int) -> str:
    """Puts turns of an agent into each attempt, until the run has at least that many events."""
    run: str = store.execute("SELECT id FROM runs").fetchone()["id"]
    trace = [json.loads(row["body"]) for row in store.execute("SELECT * FROM events ORDER BY seq")]
    turns = -(-(events - len(trace)) // (4 * STEPS))
    longer = []
    for event in trace:
        longer.append(event)
        if event["type"] == "attempt_started":
            stamp = {key: event[key] for key in ("at", "worked_ms", "step", "visit")}
            longer += [stamp | it for number in range(turns) for it in turn(number)]
    store.execute("DELETE FROM events")
    rows = [(run, seq, json.dumps(event)) for seq, event in enumerate(longer)]
    store.executemany("INSERT INTO events (run, seq, body) VALUES (?, ?, ?)", rows)
    print(f"The long run has {len(rows):,} events, {sum(len(row[2]) for row in rows) >> 20} MiB.")
    return run


def fill(store: sqlite3.Connection, runs: int) -> None:
    """Rows alone, since a list reads no trace. One in four is blocked, with a log of 2 KB."""
    pattern, chance = dict(store.execute("SELECT * FROM runs").fetchone()), random.Random(1)

    def row(number: int) -> dict[str, Any]:
        is_blocked = chance.random() < 0.25
        return pattern | {
            "id": f"{chance.getrandbits(48):012x}",
            "flow": chance.choice(["fix", "task", "feature"]),
            "title": f"Mend the {' and the '.join(chance.sample(WORDS, 3))} for issue {number}",
            "command_key": f"{chance.getrandbits(256):064x}",
            "status": "blocked" if is_blocked else "done",
            "reason": "a check failed\n\n" + OUTPUT * 2 if is_blocked else "every check passed",
            "cost_usd": chance.random() * 5,
            "worked_ms": chance.randrange(3_600_000),
            "started_us": pattern["started_us"] - (runs - number) * 60_000_000,
        }

    sql = f"INSERT INTO runs ({', '.join(pattern)}) VALUES (:{', :'.join(pattern)})"
    store.executemany(sql, map(row, range(1, runs)))


@contextmanager
def started(scratch: Machine, command: list[str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command, cwd=scratch.repo, env=scratch.env, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def line_with(process: subprocess.Popen[str], mark: str) -> str:
    """What follows `mark` in the first line that has it."""
    return next(line for line in process.stdout or [] if mark in line).split(mark)[1].strip()


def drive(url: str, body: object, method: str = "POST") -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
    with DIRECT.open(request) as response:
        return json.load(response)["value"]


@contextmanager
def browser(scratch: Machine) -> Iterator[str]:
    flags = [*FLAGS, f"--user-data-dir={scratch.root / 'browser'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    with started(scratch, ["chromedriver", "--port=0"]) as driver:
        url = f"http://127.0.0.1:{line_with(driver, 'successfully on port ').rstrip('.')}/session"
        wishes = {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}
        session = f"{url}/{drive(url, {'capabilities': wishes})['sessionId']}"
        try:
            yield session
        finally:
            drive(session, {}, "DELETE")


def served(link: str, path: str, expected: str) -> float:
    token = {"Authorization": f"Bearer {link.split('token=')[1]}"}
    began = time.perf_counter()
    with DIRECT.open(urllib.request.Request(urljoin(link, path), headers=token)) as response:
        page = response.read().decode()
    took = time.perf_counter() - began
    assert expected in page, f"{path} lacks {expected!r}"
    return took * 1000


def painted(session: str, link: str, path: str) -> float:
    drive(f"{session}/url", {"url": urljoin(link, path.removeprefix("/"))})
    took: float = drive(f"{session}/execute/async", {"script": PAINTED, "args": []})
    # A list would go on asking for itself while the next page is timed.
    drive(f"{session}/url", {"url": "about:blank"})
    return took


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} ms ({max(times):.0f})"


def time_pages(scratch: Machine, pages: list[Page], files: Mapping[str, str]) -> None:
    """Prints a row for each page. `files` has the copy on disk that is drawn in place of some."""
    with started(scratch, [TACKROOM, "ui", "--port", "0", "--no-open"]) as ui:
        link = line_with(ui, "Open ")
        answers = [[served(link, *page[1:]) for _ in range(TIMES)] for page in pages]
        with browser(scratch) as session:
            drive(f"{session}/url", {"url": link})
            print("| Page | The server's answer | Drawn in Chromium |\n|---|---|---|")
            for (name, path, _), answer in zip(pages, answers, strict=True):
                drawn = [painted(session, link, files.get(path, path)) for _ in range(TIMES)]
                print(f"| {name} | {spread(answer)} | {spread(drawn)} |", flush=True)
        peak = Path(f"/proc/{ui.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        print(f"Medians of {TIMES}, with the slowest. Peak memory: {int(peak) >> 10} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=50_000)
    args = parser.parse_args()
    with machine() as scratch:
        with closing(real_run(scratch)) as store, store:
            run = f"/runs/{lengthen(store, args.events)}"
            fill(store, args.runs)
        pages = [
            ("The list", "/runs", f"of {args.runs:,}"),
            ("Blocked runs of one flow", "/runs?status=blocked&flow=fix", "a check failed"),
            ("A search for two common words", "/runs?q=cart+retry", "for issue"),
            ("A search that finds nothing", "/runs?q=zebra", "No run fits"),
            ("The costliest first", "/runs?sort=costliest", "for issue"),
            ("The middle page", f"/runs?page={args.runs // 100}", "for issue"),
            ("The long run", run, f"s{STEPS - 1}"),
            ("One of its steps", f"{run}/steps/s10/1", "module_0.rs"),
            ("The last page of its trace", f"{run}/trace?page=9999", "every check passed"),
            ("A search of its trace", f"{run}/trace?q=MODULE_7.rs", "module_7.rs"),
        ]
        time_pages(scratch, pages, {})


if __name__ == "__main__":
    main()
