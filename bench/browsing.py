"""How fast `tackroom ui` lists, opens and labels gigabytes of transcripts.

CORPUS has a folder `claude`, which is only read. Without one, the transcripts are made up.
"""

import argparse
import re
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urljoin

import made_up
from harness import TACKROOM, machine
from transcripts import grow
from ui import DIRECT, TIMES, line_with, spread, started


class Reader:
    def __init__(self, link: str) -> None:
        self.link, self.page = link, ""

    def ask(self, path: str, form: str | None = None) -> float:
        """The milliseconds until the page is there, or the one that a form leads to."""
        token = {"Authorization": f"Bearer {self.link.split('token=')[1]}"}
        body = form.encode() if form else None
        began = time.perf_counter()
        with DIRECT.open(urllib.request.Request(urljoin(self.link, path), body, token)) as answer:
            self.page = answer.read().decode()
        return (time.perf_counter() - began) * 1000

    def found(self, pattern: str) -> list[str]:
        found = re.findall(pattern, self.page)
        assert found, f"the page lacks {pattern}"
        return found


def measure(reader: Reader, live: Path) -> None:
    def after_a_write() -> float:
        with live.open("a") as file:
            file.write('{"type":"last-prompt"}\n')
        return reader.ask("/transcripts")

    def answer() -> float:
        turn = reader.found('name="turn" value="([^"]+)')[0]
        return reader.ask("/transcripts/label", f"turn={turn}&answer=false")

    def show(name: str, take: Callable[[], float]) -> None:
        print(f"| {name} | {spread([take() for _ in range(TIMES)])} |", flush=True)

    print(f"| The first list | {reader.ask('/transcripts'):.0f} ms |")
    costly = reader.found('href="(/transcripts/claude/[^"]+)')
    show("The list again", lambda: reader.ask("/transcripts?by=cost"))
    show("The list, after a session has grown", after_a_write)
    show("A search that finds nothing", lambda: reader.ask("/transcripts?q=zebra"))
    show("A conversation from the top of the list", lambda: reader.ask(costly.pop(0)))
    reader.ask("/transcripts/label")
    show("From a label to the next turn", answer)
    reader.found(f"<strong>{TIMES}</strong> of")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--gigabytes", type=float, default=2)
    args = parser.parse_args()
    with machine() as scratch:
        projects = scratch.root / "home/.claude/projects"
        size = grow(args.corpus or made_up.write(scratch.root / "made"), projects, args.gigabytes)
        files = sorted(projects.rglob("*.jsonl"))
        print(f"{size / 1e9:.2f} GB in {len(files):,} files")
        with started(scratch, [TACKROOM, "ui", "--port", "0", "--no-open"]) as ui:
            measure(Reader(line_with(ui, "Open ")), files[0])
            peak = Path(f"/proc/{ui.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            print(f"Medians of {TIMES}, with the slowest. Peak memory: {int(peak) >> 10} MiB.")


if __name__ == "__main__":
    main()
