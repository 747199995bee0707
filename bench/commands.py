"""Every local command and endpoint, once on a small project and once on a large one.

It looks for whatever grows faster than its input. Each figure is from one run, in the order shown.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

import chat
import made_up
import runs
from harness import TACKROOM, Machine, machine, only_loopback


@dataclass
class Size:
    files: int
    changed: int
    """Files that the measured run edits."""
    steps: int
    cases: int
    issues: int
    sessions: int
    conversations: int
    turns: int


SMALL = Size(20, 2, 3, 5, 2, 24, 5, 5)
LARGE = Size(20_000, 2_000, 200, 1_000, 5, 3_000, 2_000, 2_000)

SETTINGS = """
agent: { kind: command, run: cat }
test: "true"
test_files: [tests]
tracker: { folder: ../issues }
hooks: { primer: Verify., stop: [{ tests: true }] }
"""

# `run` pauses for its approval.
USUAL_ENDS = (0, 4)

COMMANDS = """
init
validate
doctor
graph long
completions bash
run long Go
runs approve last
resume last
runs list
runs show last
runs show last --trace
runs diff last
runs export last
runs export last --format html
runs export last --format atif
runs export last --format otlp
eval promote
eval promote last --step s1
eval compare last s1 variant.yaml --trials 1
runs apply last
runs rewind last --to s1
runs cancel last
runs clean last
watch short --once
eval .tackroom/evals/a.jsonl --save-baseline
eval .tackroom/evals/a.jsonl --junit ../j.xml --markdown ../m.md --html ../r.html
eval .tackroom/evals/a.jsonl --against HEAD
transcripts list
transcripts stats
transcripts turns
transcripts label --by model --model labeller --limit 200
transcripts score --pattern return
transcripts trend --since MIDDLE
hook install
hook replay --hook true --since 2026-03-01 --until 2026-03-04
hook uninstall
chat list
chat show old
chat handovers
chat -c old -m '40 euros'
chat delete old
""".strip().splitlines()


def project(on: Machine, size: Size) -> None:
    edit = f"git ls-files 'd*' | head -n {size.changed} | xargs sed -i 1d"
    steps = [
        {"id": "edit", "run": edit},
        *({"id": f"s{n}", "prompt": runs.WORDS * 100} for n in range(size.steps)),
        {"id": "agree", "approval": "Go on?"},
    ]
    cases = ({"id": f"c{n}", "prompt": f"{n}", "must_include": [f"{n}"]} for n in range(size.cases))
    models = "models: { instant: { script: replies.yaml }, labeller: { script: labels.yaml } }"
    label = {"when": "", "output": {"reason": "It corrects.", "answer": True}}
    on.write(
        chat.PROJECT
        | {f"../issues/{n}.md": f"---\nstatus: ready\n---\n# {n}\n" for n in range(size.issues)}
        | {
            ".tackroom/tackroom.yaml": f"{SETTINGS}model: instant\n{models}",
            ".tackroom/labels.yaml": json.dumps([label]),
            ".tackroom/flows/long.yaml": json.dumps({"steps": steps}),
            ".tackroom/flows/short.yaml": "steps: [{ id: a, run: echo > new }]",
            ".tackroom/evals/a.jsonl": "\n".join(map(json.dumps, cases)),
            "variant.yaml": "{}",
        }
    )
    runs.fill(on, size.files)
    made_up.write(on.root / "home/.claude", size.sessions)
    (on.root / "home/.claude/claude").rename(on.root / "home/.claude/projects")


@contextmanager
def served(on: Machine) -> Iterator[HTTPConnection]:
    unlimited = ["--max-texts", "100000000", "--max-requests", "100000000"]
    command = [TACKROOM, "serve", "--listen", "127.0.0.1:0", *unlimited]
    env = on.env | {"TACKROOM_TOKEN": chat.TOKEN}
    with subprocess.Popen(
        command, cwd=on.repo, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            assert server.stdout
            yield HTTPConnection(urlsplit(server.stdout.readline().split()[-1]).netloc)
        finally:
            server.terminate()


def endpoints(on: Machine, size: Size) -> dict[str, str]:
    taken = {}
    with served(on) as server:

        def call(method: str, route: str, name: str = "", body: object = None) -> Any:
            began, headers = time.perf_counter(), {"Authorization": f"Bearer {chat.TOKEN}"}
            sent = None if body is None else json.dumps(body)
            server.request(method, route.replace("ID", name), sent, headers)
            response = server.getresponse()
            answer = response.read()
            taken[f"{method} {route}"] = f"{(time.perf_counter() - began) * 1000:,.1f} ms"
            assert response.status < 300, answer
            return json.loads(answer or "null")

        messages = "/v1/conversations/ID/messages"
        for n in range(size.conversations):
            call("POST", messages, f"c{n}", {"id": "m", "hand_over": True})
        for n in range(size.turns):
            call("POST", messages, "old", {"id": f"m{n}", "text": f"{40 + n % 2} euros"})
        call("GET", "/v1/conversations/ID", "old")
        call("GET", "/v1/conversations/ID/trace", "old")
        for route in ("/v1/usecases", "/openapi.json", "/healthz"):
            call("GET", route)
        handover = call("GET", "/v1/handovers")[0]["id"]
        call("POST", "/v1/handovers/ID/reply", handover, {"text": "Hello"})
        call("POST", "/v1/handovers/ID/release", handover)
        call("DELETE", "/v1/conversations/ID", "c1")
    return taken


def sweep(size: Size) -> dict[str, str]:
    with machine() as on:
        project(on, size)
        taken = endpoints(on, size)
        middle = made_up.Session(size.sessions // 2).now
        for command in COMMANDS:
            ran = on.measure([TACKROOM, *shlex.split(command.replace("MIDDLE", f"{middle:%F}"))])
            if ran.code not in USUAL_ENDS:
                sys.exit(f"{command} exited {ran.code}: {(on.root / 'stderr').read_text()}")
            taken[command] = f"{ran.wall * 1000:,.0f} ms, {ran.peak_mib:.0f} MiB"
        return taken


if __name__ == "__main__":
    only_loopback()
    small, large = sweep(SMALL), sweep(LARGE)
    print(f"Small: {SMALL}\nLarge: {LARGE}\n\n| | Small | Large |\n|---|---|---|")
    for name, figure in small.items():
        print(f"| `{name}` | {figure} | {large[name]} |")
