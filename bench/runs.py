"""What a run costs beside its agent: per step, under heavy output, and in a large repository."""

import json
import statistics
from datetime import datetime
from functools import partial
from typing import Any

from harness import TACKROOM, Machine, Measure, machine, median, only_loopback, peer

STUB = """\
#!/bin/sh
cat > /dev/null
echo >> "$CALLS"
{work}
echo '{{"type":"result","subtype":"success","is_error":false,"result":"Done.","total_cost_usd":0}}'
"""
STUB_WORK = {"change nothing": "", "each edit a file": "echo $$ >> work"}
STEP_WORK = {"changes nothing": "true", "edits a file": "echo >> d0/e0/f0.rs"}
STEPS = 50
WORDS = "let value = compute(input, options); // keeps the result for the next caller\n"


def flow(scratch: Machine, steps: list[dict[str, str]]) -> list[str]:
    scratch.write({".tackroom/flows/f.yaml": json.dumps({"steps": steps})})
    return [TACKROOM, "run", "f", "--fresh"]


def trace(scratch: Machine) -> list[Any]:
    events: list[Any] = json.loads(
        scratch.must([TACKROOM, "runs", "export", "last", "--json"]).stdout
    )
    return events


def spans(events: list[Any], opens: str, closes: str) -> list[float]:
    """The seconds from each event of one type to the next of another."""
    times = {
        kind: [datetime.fromisoformat(e["at"]) for e in events if e["type"] == kind]
        for kind in (opens, closes)
    }
    return [
        (end - start).total_seconds()
        for start, end in zip(times[opens], times[closes], strict=True)
    ]


def takt_workflow() -> str:
    """With one rule a step, takt asks no model which rule holds."""
    names = [f"s{n}" for n in range(STEPS)]
    steps = [
        {
            "name": name,
            "edit": True,
            "instruction": "Go",
            "rules": [{"condition": "Done", "next": to}],
        }
        for name, to in zip(names, [*names[1:], "COMPLETE"], strict=True)
    ]
    return json.dumps({"name": "f", "initial_step": "s0", "max_steps": STEPS, "steps": steps})


def beside_takt(work: str) -> tuple[Measure, Measure]:
    """We snapshot, confine and commit each step. takt does none of that here."""
    with machine() as scratch:
        calls = scratch.root / "calls"
        scratch.env["CALLS"] = str(calls)
        scratch.write(
            {
                "README.md": "A project.\n",
                "../bin/claude": STUB.format(work=work),
                ".tackroom/tackroom.yaml": json.dumps({"sandbox": {"writable": [str(calls)]}}),
                ".takt/workflows/f.yaml": takt_workflow(),
            }
        )
        scratch.sh("chmod +x ../bin/claude")
        ours = flow(scratch, [{"id": f"s{n}", "prompt": "Go"} for n in range(STEPS)])
        scratch.commit()
        takt = [
            peer("takt"),
            "--pipeline",
            "--skip-git",
            "--provider",
            "claude",
            "-w",
            "f",
            "-t",
            "Go",
        ]

        def run(command: list[str]) -> Measure:
            calls.write_text("")
            ran = scratch.must(command)
            assert calls.stat().st_size == STEPS, f"{command[0]}: {calls.stat().st_size} calls"
            return ran

        return median(partial(run, ours)), median(partial(run, takt))


def fifty_steps() -> None:
    for name, work in STUB_WORK.items():
        print(f"{STEPS} steps of a stub claude that {name}:")
        for who, ran in zip(("tackroom", "takt"), beside_takt(work), strict=True):
            print(f"  {who}: {ran.wall:.2f} s, {ran.cpu:.2f} CPU s, {ran.peak_mib:.0f} MiB")


def heavy_output() -> None:
    with machine() as scratch:
        scratch.commit()
        for name, step in (("in lines", "yes"), ("as one line", "cat /dev/zero")):
            ran = scratch.must(flow(scratch, [{"id": "a", "run": f"{step} | head -c 1000000000"}]))
            print(f"a step that prints 1 GB {name}: {ran.wall:.1f} s, {ran.peak_mib:.0f} MiB")


def fill(scratch: Machine, files: int) -> None:
    def text(n: int) -> str:
        return f"fn item_{n}() {{\n" + WORDS * 40 + f"needle_{n}\n" * (n % 5000 == 0) + "}\n"

    scratch.write({f"d{n % 50}/e{n // 50 % 40}/f{n}.rs": text(n) for n in range(files)})
    scratch.commit()


def snapshots(scratch: Machine, command: str) -> tuple[list[float], float]:
    """The seconds of each step after the first, from its start to its end, and of `git status`."""
    scratch.must(flow(scratch, [{"id": f"s{n}", "run": command} for n in range(10)]))
    steps = spans(trace(scratch), "visit_started", "visit_ended")[1:]
    return steps, median(lambda: scratch.must(["git", "status", "--porcelain"])).wall


def searches(scratch: Machine) -> None:
    patterns = {
        "a rare word": "needle_\\d+",
        "no match": "[A-Z]{6}_MISSING",
        "every file": "fn item",
    }
    calls = [
        {"call": "search_files", "with": {"pattern": pattern}}
        for pattern in patterns.values()
        for _ in range(7)
    ]
    settings = "agent: { kind: builtin, model: m }\nmodels: { m: { script: replies.yaml } }"
    replies = json.dumps([*calls, {"say": "Done."}])
    scratch.write({".tackroom/tackroom.yaml": settings, ".tackroom/replies.yaml": replies})
    scratch.must(flow(scratch, [{"id": "a", "prompt": "Go"}]))

    events = trace(scratch)
    taken, worktree = spans(events, "tool_call", "tool_result"), events[0]["worktree"]
    for number, (name, pattern) in enumerate(patterns.items()):
        ours = statistics.median(taken[7 * number : 7 * number + 7])
        ripgrep = ["rg", "--hidden", "--line-number", pattern, worktree]
        theirs = median(partial(scratch.measure, ripgrep)).wall
        print(f"  search_files, {name}: {ours:.3f} s, ripgrep {theirs:.3f} s")


def large_repository() -> None:
    print("In 100,000 files:")
    with machine() as scratch:
        fill(scratch, 100_000)
        searches(scratch)
        for name, command in STEP_WORK.items():
            steps, status = snapshots(scratch, command)
            print(
                f"  a step that {name}: {statistics.median(steps):.3f} s, git status {status:.3f} s"
            )


if __name__ == "__main__":
    only_loopback()
    fifty_steps()
    heavy_output()
    large_repository()
