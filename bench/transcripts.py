"""`transcripts` on real transcripts: its counts against another reader's, and its speed beside ccusage.

CORPUS has the folders `claude` and `codex`, `expected.tsv` with a row of counts for each file and
a TOTAL row for each agent, and `labels.jsonl`. It is only read.
"""

import argparse
import csv
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import PEERS, TACKROOM, Machine, Measure, machine, median, only_loopback, peer

TOKENS = ("input", "output", "cache_read", "cache_write")
SAME_NAME = ("human_turns", "commands", "interrupts", "tool_calls")
NEGATION = r"(no|not|never|don'?t|stop|wait|wrong|instead)\b"
PATTERNS = {"opens with a negation": rf"^\W*{NEGATION}", "a negation anywhere": rf"\b{NEGATION}"}

# Where a copy's number goes: after the prefix of an API's id, and in place of a UUID's start.
HOLE = b"\0\0\0\0"
API_ID = re.compile(rb'"((?:msg|req|toolu)_)')
UUID = re.compile(rb'"[0-9a-f]{4}([0-9a-f]{4}-[0-9a-f-]{27}")')


def ask(scratch: Machine, *arguments: str | Path) -> Any:
    command = [TACKROOM, "transcripts", *map(str, arguments), "--json"]
    return json.loads(scratch.must(command).stdout)


def differences(ours: Mapping[str, Any], row: Mapping[str, str]) -> list[str]:
    """The table keeps nested usage apart, and ours is part of the totals."""
    nested = ours["nested"]
    pairs = {name: (ours[name], int(row[name])) for name in SAME_NAME} | {
        "bad_lines": (ours["damage"]["unreadable_lines"], int(row["bad_lines"])),
        "unknown lines": (sum(ours["damage"]["unknown_types"].values()), 0),
        "side_text": (ours["asides"], int(row["side_text"])),
        "requests": (ours["requests"] - nested["requests"], int(row["requests"])),
        "nested_requests": (nested["requests"], int(row["nested_requests"])),
        "nested_tokens": (nested["tokens"], int(row["nested_tokens"])),
        "tokens": (
            sum(ours[name] for name in TOKENS) - nested["tokens"],
            sum(int(row[name]) for name in TOKENS),
        ),
    }
    if not nested["tokens"]:
        pairs |= {name: (ours[name], int(row[name])) for name in TOKENS}
    return [f"{name} {we}, not {they}" for name, (we, they) in pairs.items() if we != they]


def check_counts(scratch: Machine, corpus: Path) -> None:
    with open(corpus / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    wrong = 0
    for row in rows:
        is_total = row["file"] == "TOTAL"
        ours = ask(scratch, "stats", corpus if is_total else corpus / row["file"])[row["agent"]]
        if found := differences(ours, row):
            wrong += 1
            print(f"{row['file']} ({row['agent']}): {'; '.join(found)}")
        elif is_total:
            counts = (f"{name} {ours[name]}" for name in (*SAME_NAME, "requests", *TOKENS))
            print(f"{row['agent']}: {', '.join(counts)}")
    print(f"{len(rows) - wrong} of {len(rows)} rows agree")
    if wrong:
        sys.exit(1)


def score_patterns(scratch: Machine, corpus: Path) -> None:
    labels = corpus / "labels.jsonl"
    for name, pattern in PATTERNS.items():
        got = ask(scratch, "score", corpus, "--labels", labels, "-i", "--pattern", pattern)
        right, wrong = got["true_positives"], got["false_positives"]
        print(
            f"{name}: fires on {got['fires']} of {got['turns']}, "
            f"recall {right} of {got['positives']}, precision {right} of {right + wrong}"
        )


def with_holes(file: Path) -> bytes:
    # The corpus has filler for this field too, and ccusage drops a line whose speed it does not know.
    text = re.sub(rb'"speed":"\w*"', b'"speed":"standard"', file.read_bytes())
    return UUID.sub(b'"' + HOLE + rb"\1", API_ID.sub(rb'"\1' + HOLE, text))


def grow(corpus: Path, projects: Path, gigabytes: float) -> int:
    """Adds copies of claude's transcripts, each with ids of its own. Returns their size in all."""
    source = corpus / "claude"
    moulds = {it.relative_to(source): with_holes(it) for it in sorted(source.rglob("*.jsonl"))}
    size = sum(map(len, moulds.values()))
    copies = max(1, round(gigabytes * 1e9 / size))
    for copy in range(copies):
        for name, mould in moulds.items():
            file = projects / f"{copy}-{name}"
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(mould.replace(HOLE, b"%04x" % copy))
    return copies * size


def show(name: str, measure: Measure) -> None:
    print(f"  {name:9}{measure.cpu:6.2f} CPU s{measure.wall:7.2f} s{measure.peak_mib:6.0f} MiB")


def race(scratch: Machine, corpus: Path, gigabytes: float) -> tuple[Measure, Measure]:
    """Ours and ccusage's, on as many copies of the corpus as make that size."""
    projects = scratch.root / "home/.claude/projects"
    # Its own executable is timed, without the script that sets it up and starts it.
    print(scratch.must([peer("ccusage"), "--version"]).stdout.strip())
    ccusage = str(next(PEERS.glob("ccusage/node_modules/@ccusage/*/bin/ccusage")))
    size = grow(corpus, projects, gigabytes) / 1e9
    scratch.sh("sync")
    print(f"{size:.2f} GB")
    # First, because it can take several readings before all the files stay in the cache.
    cat = ["sh", "-c", 'find "$0" -type f -exec cat {} + >/dev/null', str(projects)]
    show("cat", median(lambda: scratch.must(cat)))
    ours = median(lambda: scratch.must([TACKROOM, "transcripts", "stats", "--json"]))
    theirs = median(lambda: scratch.must([ccusage, "claude", "daily", "--offline", "--json"]))
    show("tackroom", ours)
    show("ccusage", theirs)
    print(f"  {theirs.cpu / ours.cpu:.1f} times less CPU, {ours.cpu / size:.2f} CPU s a GB")
    we, they = json.loads(ours.stdout)["claude"], json.loads(theirs.stdout)["totals"]
    print(f"  tokens: {sum(we[name] for name in TOKENS)}, ccusage {they['totalTokens']}")
    print(f"  cost: ${we['priced_usd']:.2f}, ccusage ${they['totalCost']:.2f}")
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gigabytes", type=float, nargs="*", default=[1, 10])
    parser.add_argument("--speed-only", action="store_true")
    arguments = parser.parse_args()
    only_loopback()
    corpus = arguments.corpus.resolve()
    with machine() as scratch:
        if not arguments.speed_only:
            check_counts(scratch, corpus)
            score_patterns(scratch, corpus)
        for gigabytes in sorted(arguments.gigabytes):
            race(scratch, corpus, gigabytes)


if __name__ == "__main__":
    main()
