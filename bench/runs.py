"""What a run costs beside its agent: per step, under heavy output, and in a large repository."""

import json
import statistics
from datetime import datetime
from functools import partial
from typing import Any

from harness import TACKROOM, Machine, machine, median

STUB = """\
#!/bin/sh
cat > /dev/null
{work}
echo '{{"type":"result","subtype":"success","is_error":false,"result":"Done.","total_cost_usd":0}}'
"""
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


def fifty_steps() -> None:
    for name, work in (("changes nothing", ""), ("edits a file", "echo $$ >> work")):
        with machine() as scratch:
            scratch.write({"README.md": "A project.\n", "../bin/claude": STUB.format(work=work)})
            scratch.sh("chmod +x ../bin/claude")
            scratch.commit()
            command = flow(scratch, [{"id": f"s{n}", "prompt": "Go"} for n in range(50)])
            ran = median(partial(scratch.must, command))
            print(
                f"50 steps of a stub claude that {name}: {ran.wall:.2f} s, {ran.cpu:.2f} CPU s, {ran.peak_mib:.0f} MiB"
            )


def heavy_output() -> None:
    with machine() as scratch:
        scratch.commit()
        for name, step in (("in lines", "yes"), ("as one line", "cat /dev/zero")):
            ran = scratch.must(flow(scratch, [{"id": "a", "run": f"{step} | head -c 1000000000"}]))
            print(f"a step that prints 1 GB {name}: {ran.wall:.1f} s, {ran.peak_mib:.0f} MiB")


def large_repository() -> None:
    patterns = {
        "a rare word": "needle_\\d+",
        "no match": "[A-Z]{6}_MISSING",
        "every file": "fn item",
    }
    with machine() as scratch:
        text = "fn item_{0}() {{\n" + WORDS * 40 + "{1}}}\n"
        scratch.write(
            {
                f"d{n % 50}/e{n // 50 % 40}/f{n}.rs": text.format(
                    n, f"needle_{n}\n" * (n % 5000 == 0)
                )
                for n in range(50_000)
            }
        )
        scratch.commit()
        calls = [
            {"call": "search_files", "with": {"pattern": pattern}}
            for pattern in patterns.values()
            for _ in range(7)
        ]
        settings = "agent: { kind: builtin, model: m }\nmodels: { m: { script: replies.yaml } }"
        scratch.write(
            {
                ".tackroom/tackroom.yaml": settings,
                ".tackroom/replies.yaml": json.dumps([*calls, {"say": "Done."}]),
            }
        )
        scratch.must(
            flow(
                scratch,
                [{"id": "a", "prompt": "Go"}] + [{"id": f"s{n}", "run": "true"} for n in range(7)],
            )
        )

        events = trace(scratch)
        searches, worktree = spans(events, "tool_call", "tool_result"), events[0]["worktree"]
        for number, (name, pattern) in enumerate(patterns.items()):
            ours = statistics.median(searches[7 * number : 7 * number + 7])
            theirs = median(
                partial(scratch.measure, ["rg", "--hidden", "--line-number", pattern, worktree])
            ).wall
            print(
                f"search_files in 50,000 files, {name}: {ours:.3f} s, ripgrep {theirs:.3f} s, {ours / theirs:.2f} times"
            )
        ours = statistics.median(spans(events, "attempt_started", "attempt_ended")[1:])
        theirs = median(lambda: scratch.must(["git", "status", "--porcelain"])).wall
        print(
            f"a step with its snapshot there: {ours:.3f} s, git status {theirs:.3f} s, {ours / theirs:.2f} times"
        )


if __name__ == "__main__":
    fifty_steps()
    heavy_output()
    large_repository()
