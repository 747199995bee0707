"""How time grows with the size of a flow and of a suite."""

import json
from collections.abc import Callable
from functools import partial

from harness import TACKROOM, Machine, machine, median

Prepare = Callable[[Machine, int], list[str]]


def flow(command: list[str], scratch: Machine, count: int) -> list[str]:
    """Each step reads the output of the one before."""
    steps = [{"id": f"s{n}", "run": "echo 1"} for n in range(count)]
    for n, step in enumerate(steps[1:]):
        step["ok"] = f"steps.s{n}.output == 1"
    scratch.write({".tackroom/flows/f.yaml": json.dumps({"steps": steps}, indent=1)})
    return command


def suite(name: str, before: str, scratch: Machine, count: int) -> list[str]:
    """All cases are read and checked, and one is run."""
    cases = ({"id": f"c{n}", "prompt": "Say hi", "must_include": ["hi"]} for n in range(count))
    scratch.write(
        {
            ".tackroom/tackroom.yaml": "agent: { kind: command, run: cat }",
            f".tackroom/evals/{name}": "".join(f"{before}{json.dumps(case)}\n" for case in cases),
        }
    )
    return ["eval", "--id", "c1"]


WORK: list[tuple[str, Prepare, int]] = [
    ("steps validated", partial(flow, ["validate"]), 2_000),
    ("steps run", partial(flow, ["run", "f", "--fresh"]), 2_000),
    ("cases read from JSONL", partial(suite, "s.jsonl", ""), 50_000),
    ("cases read from YAML", partial(suite, "s.yaml", "- "), 50_000),
]

if __name__ == "__main__":
    for what, prepare, most in WORK:
        for count in (most // 10, most):
            with machine() as scratch:
                scratch.commit()
                ran = median(partial(scratch.must, [TACKROOM, *prepare(scratch, count)]), times=3)
                print(f"{count:,} {what}: {ran.cpu:.2f} CPU s, {ran.peak_mib:.0f} MiB")
