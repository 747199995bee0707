"""Error rates of the regression gate and of nightly evals, through the binary.

Usage: gate.py [REPEATS]

The agent is a coin for each case, with invented pass rates that it reads from AGENTS.md.
"""

import json
import statistics
import sys
from typing import Any

from harness import TACKROOM, Machine, machine

RATES = [0.98] * 12 + [0.9] * 5 + [0.7] * 3

# Each line of AGENTS.md is a case and its rate in thousandths. `read` does all but the coin.
AGENT = """
read wanted
while read name rate; do [ "$name" = "$wanted" ] && break; done < AGENTS.md
[ $(($(od -An -N3 -tu4 /dev/urandom) % 1000)) -lt "$rate" ] && echo yes || echo no
"""


def set_rates(scratch: Machine, rates: list[float]) -> None:
    scratch.write(
        {"AGENTS.md": "".join(f"c{n} {round(rate * 1000)}\n" for n, rate in enumerate(rates))}
    )


def evaluate(scratch: Machine, *options: str) -> Any:
    return json.loads(scratch.measure([TACKROOM, "eval", "--json", *options]).stdout)


def show(name: str, reports: list[Any], hits: int, what: str) -> None:
    runs = statistics.mean(report["agent_runs"] for report in reports)
    print(
        f"{name}: {what} {hits} of {len(reports)} times, in {runs:.0f} agent runs on average",
        flush=True,
    )


def main(repeats: int) -> None:
    with machine() as scratch:
        cases = [
            {"id": f"c{n}", "prompt": f"c{n}", "must_include": ["yes"]} for n in range(len(RATES))
        ]
        settings = {"agent": {"kind": "command", "run": AGENT}}
        scratch.write(
            {
                ".tackroom/tackroom.yaml": json.dumps(settings),
                ".tackroom/evals/a.yaml": json.dumps(cases),
            }
        )
        set_rates(scratch, RATES)
        scratch.commit()

        reports = [evaluate(scratch, "--against", "HEAD") for _ in range(repeats)]
        show(
            "no change",
            reports,
            sum(report["verdict"] != "pass" for report in reports),
            "not a pass",
        )

        reports, caught = [], 0
        for repeat in range(repeats):
            broken = repeat % len(RATES)
            set_rates(scratch, [0.05 if n == broken else rate for n, rate in enumerate(RATES)])
            reports.append(evaluate(scratch, "--against", "HEAD"))
            caught += f"c{broken}" in reports[-1]["regressed"]
        show("each case in turn falls to 0.05", reports, caught, "caught and named")

        set_rates(scratch, RATES)
        reports = []
        for _ in range(repeats):
            (scratch.repo / ".tackroom/baseline.json").unlink(missing_ok=True)
            evaluate(scratch, "--save-baseline")
            reports.append(evaluate(scratch))
        show(
            "nightly, no change, one-trial baseline",
            reports,
            sum(report["verdict"] != "pass" for report in reports),
            "red",
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
