"""Builds tackroom, installs its peers, and prints each ratio from one side-by-side run.

What each benchmark says on the way goes to stderr, and the table to stdout. $TACKROOM names a
binary to use as it is.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import chat
import evals
import hooks
import made_up
import runs
import transcripts
from harness import ROOT, Measure, is_confined, machine, only_loopback


@dataclass
class Row:
    work: str
    ours: str
    theirs: str
    ratio: float
    unit: str
    least: float
    aim: float
    """For a ratio that should be small, the aim is below the least."""

    def __str__(self) -> str:
        sign = 1 if self.aim >= self.least else -1
        least, aim = (sign * self.ratio >= sign * target for target in (self.least, self.aim))
        result = "met" if aim else "aim missed" if least else "**missed**"
        ratio = f"{self.ratio:.{2 if sign < 0 else 1}f} {self.unit}"
        cells = [self.work, self.ours, self.theirs, ratio, f"{self.least:g}, {self.aim:g}", result]
        return f"| {' | '.join(cells)} |"


def less_cpu(work: str, peer: str, ran: tuple[Measure, Measure], least: int, aim: int) -> Row:
    ours, theirs = (f"{it.cpu:.2f} CPU s, {it.peak_mib:.0f} MiB" for it in ran)
    return Row(work, ours, f"{peer}: {theirs}", ran[1].cpu / ran[0].cpu, "times less", least, aim)


def flows(_: Path | None) -> Iterator[Row]:
    for name, work in runs.STUB_WORK.items():
        ours, takt = runs.beside_takt(work)
        times = f"{ours.wall:.2f} s", f"takt: {takt.wall:.2f} s"
        yield Row(f"50 steps that {name}", *times, takt.wall / ours.wall, "times faster", 5, 10)
        sizes = f"{ours.peak_mib:.0f} MiB", f"takt: {takt.peak_mib:.0f} MiB"
        yield Row("Their memory", *sizes, takt.peak_mib / ours.peak_mib, "times less", 4, 4)


def cases(_: Path | None) -> Iterator[Row]:
    yield less_cpu("1,000 model-call cases", "promptfoo", evals.model_calls(1000), 10, 25)
    yield less_cpu("200 command cases", "promptfoo", evals.commands(200), 5, 10)


def reading(corpus: Path | None) -> Iterator[Row]:
    with machine() as scratch:
        work = f"1 GB of {'real' if corpus else 'made-up'} transcripts"
        ran = transcripts.race(scratch, corpus or made_up.write(scratch.root / "corpus"), 1)
        yield less_cpu(work, "ccusage", ran, 3, 6)


def turns(_: Path | None) -> Iterator[Row]:
    ours, *theirs = chat.throughput(chat.CONVERSATIONS, chat.TURNS)
    rates = f"{ours:,.0f} a second", f"LangGraph: {max(theirs):,.0f}"
    yield Row("Durable chat turns", *rates, ours / max(theirs), "times the rate", 3, 10)


def hook_calls(_: Path | None) -> Iterator[Row]:
    with machine() as scratch:
        hooks.project(scratch, 100)
        measured = hooks.beside_python(scratch, hooks.CALLS)
    for name in ("Primer", "Guard, denying", "Primer, as installed", "Guard, as installed"):
        ours, python = measured[name]
        times = f"{ours:.1f} ms", f"Python: {python:.1f} ms"
        yield Row(name, *times, python / ours, "times faster", 5, 10)


def snapshots(_: Path | None) -> Iterator[Row]:
    with machine() as scratch:
        runs.fill(scratch, 100_000)
        for name, command in runs.STEP_WORK.items():
            steps, status = runs.snapshots(scratch, command)
            ours = statistics.median(steps)
            times = f"{ours * 1000:.0f} ms", f"`git status`: {status * 1000:.0f} ms"
            work = f"A step that {name}, with its snapshot, in 100,000 files"
            yield Row(work, *times, ours / status, "times as long", 3, 1.5)


PARTS = {part.__name__: part for part in (flows, cases, reading, turns, hook_calls, snapshots)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="real transcripts, under a folder `claude`")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    arguments = parser.parse_args()
    if not is_confined():
        subprocess.run([ROOT / "bench/peers"], check=True)
        if "TACKROOM" not in os.environ:
            build = ["cargo", "build", "--locked", "--release", "--package", "tackroom"]
            subprocess.run(build, cwd=ROOT, check=True)
    only_loopback()

    corpus = arguments.corpus and arguments.corpus.resolve()
    with redirect_stdout(sys.stderr):
        rows = [row for name in arguments.only for row in PARTS[name](corpus)]
    print("| Work | tackroom | Beside | Ratio | At least, and aim | |\n|---|---|---|---|---|---|")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
