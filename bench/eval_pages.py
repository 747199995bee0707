"""How fast `tackroom ui` shows a large eval, its HTML report, and two long runs side by side."""

import argparse
import json
from contextlib import closing

from harness import TACKROOM, Machine, machine
from ui import lengthen, real_run, time_pages


def large_eval(scratch: Machine, cases: int, trials: int) -> str:
    """A real eval, in which one case in twenty fails. Its agent is `echo`."""
    lines = [
        {"id": f"order-{n}", "prompt": f"Order {n}", "must_include": ["late" if n % 20 else "lost"]}
        for n in range(cases)
    ]
    agent = {"kind": "command", "run": "echo The order is late."}
    scratch.write(
        {
            ".tackroom/tackroom.yaml": json.dumps({"agent": agent, "sandbox": "off"}),
            ".tackroom/evals/orders.jsonl": "\n".join(map(json.dumps, lines)),
        }
    )
    scratch.commit()
    report = scratch.root / "report.html"
    ran = scratch.measure([TACKROOM, "eval", f"--trials={trials}", f"--html={report}", "--json"])
    result = json.loads(ran.stdout)
    assert result["agent_runs"] == cases * trials, result["reason"]
    print(f"{result['reason']}, in {cases * trials:,} trials.")
    print(f"Its HTML report has {report.stat().st_size / 2**20:.1f} MiB.")
    return f"/evals/{result['eval']}"


def twins(scratch: Machine, events: int) -> str:
    """A long run beside a copy of it, in which one call in ten reads another file."""
    with closing(real_run(scratch)) as store, store:
        run = lengthen(store, events)
        row = dict(store.execute("SELECT * FROM runs").fetchone()) | {"id": "twin"}
        store.execute(f"INSERT INTO runs ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        store.execute(
            "INSERT INTO events (run, seq, body) "
            "SELECT 'twin', seq, replace(body, '7.rs', '7.py') FROM events"
        )
    return f"/evals/compare?left={run}&right=twin"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--events", type=int, default=50_000)
    args = parser.parse_args()
    with machine() as scratch:
        beside = twins(scratch, args.events)
        address = large_eval(scratch, args.cases, args.trials)
        report = f"{address}/report.html"
        pages = [
            ("The list of evals", "/evals", address),
            ("The eval", address, "order-20"),
            ("Its last page", f"{address}?page=9999", f"order-{args.cases - 1}"),
            ("A search of its cases", f"{address}?q=ORDER-77", "order-77"),
            ("One case", f"{address}/case?id=order-20", "Trial 1"),
            ("Two long runs side by side", beside, "module_7.py"),
            ("The HTML report", report, "order-20"),
        ]
        time_pages(scratch, pages, {report: (scratch.root / "report.html").as_uri()})


if __name__ == "__main__":
    main()
