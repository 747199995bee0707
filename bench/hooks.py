"""How long an agent waits for our hooks, beside a Python hook that only parses its payload.

    cargo build --release && python3 bench/hooks.py

$TACKROOM names another binary.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from harness import TACKROOM, Machine, machine

CALLS = 300
PYTHON = [sys.executable, "-c", "import json, sys; json.load(sys.stdin)"]
BINARY = str(Path(TACKROOM).resolve())
PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "Take the discount off the total."}
STOP = {"hook_event_name": "Stop", "stop_hook_active": False}
SETTINGS = """
test: "false"
test_files: ["tests/**", "**/test_*.py"]
protect: [".github/**", "**/conftest.py", "migrations/*.sql", STANDARDS.md]
hooks:
  primer: Verify before you claim. Say what you did not check.
  stop: [{ tests: true }, { unchanged: [docs] }]
"""


@dataclass
class Hook:
    """One command on one payload. `says` is in its answer, or is empty if it gives none."""

    command: list[str]
    payload: Mapping[str, object]
    says: str = ""
    before: Callable[[], object] = lambda: None
    walls: list[float] = field(default_factory=list)
    cpus: list[float] = field(default_factory=list)

    def call(self, on: Machine) -> None:
        self.before()
        stdin, stdout = on.root / "payload", on.root / "answer"
        stdin.write_text(json.dumps({"session_id": "bench", "cwd": str(on.repo), **self.payload}))
        with open(stdin) as source, open(stdout, "w") as sink, chdir(on.repo):
            pipes = [
                (os.POSIX_SPAWN_DUP2, file.fileno(), n) for n, file in enumerate([source, sink])
            ]
            began = time.perf_counter()
            child = os.posix_spawn(self.command[0], self.command, on.env, file_actions=pipes)
            _, status, used = os.wait4(child, 0)
            self.walls.append(time.perf_counter() - began)
            self.cpus.append(used.ru_utime + used.ru_stime)
        answer = stdout.read_text()
        if status != 0 or self.says not in answer or (answer and not self.says):
            sys.exit(f"{self.command} ended with status {status} and said: {answer}")

    @property
    def ms(self) -> float:
        return statistics.median(self.walls) * 1000

    @property
    def cpu_ms(self) -> float:
        return statistics.median(self.cpus) * 1000


def project(on: Machine, files: int) -> None:
    on.write({f"src/{n // 50}/{n}.py": f"value = {n}\n" * 100 for n in range(files)})
    on.write({".tackroom/tackroom.yaml": SETTINGS})
    (on.root / "bin/tackroom").symlink_to(BINARY)
    on.sh("tackroom hook install")
    on.commit()


def ours(*part: str) -> list[str]:
    return [BINARY, "hook", "run", *part]


def installed(on: Machine, event: str) -> list[str]:
    """The first command for an event, started as claude starts it."""
    settings = json.loads((on.repo / ".claude/settings.json").read_text())
    return ["/bin/sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"]]


def write(path: str, size: int) -> dict[str, object]:
    content = 'print("a line")\n' * (size // 16)
    tool = {"tool_name": "Write", "tool_input": {"file_path": path, "content": content}}
    return {"hook_event_name": "PreToolUse", **tool}


def evict_binary() -> None:
    """As a restart does. A file that was just written is cached in larger pieces, and starts faster."""
    with open(BINARY, "rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def beside_python(on: Machine, calls: int) -> dict[str, tuple[float, float]]:
    """Our milliseconds and Python's, for each row that is printed."""
    denied, allowed = write("tests/conftest.py", 4000), write("src/cart.py", 4000)
    rows = {
        "Primer": Hook(ours("primer"), PROMPT, "Verify"),
        "Guard, denying": Hook(ours("guard"), denied, "deny"),
        "Guard, allowing": Hook(ours("guard"), allowed),
        "Guard, on a write of 1 MB": Hook(ours("guard"), write("src/cart.py", 10**6)),
        "Primer and capture, nothing changed": Hook(ours(), PROMPT, "Verify"),
        "Primer, as installed": Hook(installed(on, "UserPromptSubmit"), PROMPT, "Verify"),
        "Guard, as installed": Hook(installed(on, "PreToolUse"), denied, "deny"),
    }
    evict_binary()
    Hook(ours("capture"), PROMPT).call(on)
    print("| | tackroom | Python | Share | Share of CPU time |\n|---|---|---|---|---|")
    measured = {}
    for name, hook in rows.items():
        through_shell = ["/bin/sh", "-c", '"$@"', "sh"] if hook.command[0] == "/bin/sh" else []
        python = Hook([*through_shell, *PYTHON], hook.payload)
        for _ in range(calls):
            hook.call(on)
            python.call(on)
        shares = f"{hook.ms / python.ms:.2f} | {hook.cpu_ms / python.cpu_ms:.2f}"
        print(f"| {name} | {hook.ms:.1f} ms | {python.ms:.1f} ms | {shares} |")
        measured[name] = (hook.ms, python.ms)
    return measured


def snapshots(on: Machine) -> list[float]:
    def edit() -> None:
        on.write({"src/0/0.py": f"value = {time.time_ns()}\n"})

    def prompt() -> None:
        time.sleep(0.05)
        Hook(ours("capture"), PROMPT).call(on)

    def work() -> None:
        prompt()
        edit()

    hooks = [
        Hook(ours("capture"), PROMPT, before=lambda: on.sh("rm -rf ~/.local/state/tackroom")),
        Hook(ours("capture"), PROMPT, before=edit),
        Hook(ours("capture"), PROMPT, before=prompt),
        Hook(ours("gate"), STOP, before=prompt),
        Hook(ours("gate"), STOP, "block", before=work),
    ]
    # Git reads again any file that is no older than its index.
    time.sleep(1.1)
    on.sh("git status")
    for hook in hooks:
        for _ in range(max(CALLS // 20, 3)):
            hook.call(on)
    return [hook.ms for hook in hooks]


def main() -> None:
    print(f"Python {sys.version.split()[0]}, medians of {CALLS} calls\n")
    with machine() as on:
        project(on, 100)
        beside_python(on, CALLS)
    print(
        "\n| Files | First capture of the day | Capture after an edit | Capture, nothing changed",
        end="",
    )
    print(" | Stop, nothing changed | Stop after an edit |\n|---|---|---|---|---|---|")
    for files in (100, 10_000, 50_000):
        with machine() as on:
            project(on, files)
            print(f"| {files:,} |", " | ".join(f"{ms:.0f} ms" for ms in snapshots(on)), "|")


if __name__ == "__main__":
    main()
