"""What the benchmarks share: a scratch machine, and a stopwatch for whole process trees."""

import ctypes
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "target/peers"
TACKROOM = os.environ.get("TACKROOM", str(ROOT / "target/release/tackroom"))


# Orphans become our children, so that their CPU time is counted too.
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def peer(name: str) -> str:
    """The program of an npm package that `bench/peers` installed."""
    return str(PEERS / name / "node_modules/.bin" / name)


def is_confined() -> bool:
    return "ONLY_LOOPBACK" in os.environ


def only_loopback() -> None:
    """Starts the script again with no network but loopback, since some peers report home."""
    if not is_confined():
        again = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv]
        os.execvpe(again[0], again, os.environ | {"ONLY_LOOPBACK": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def cpu_of_children() -> float:
    """Once they have all ended."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Measure:
    wall: float
    cpu: float
    """User and system seconds of the process and all that it started."""
    peak_mib: float
    """Of the largest process among them."""
    code: int
    stdout: str


@dataclass
class Machine:
    """A home, a state folder and a repository, with nothing of the real ones."""

    root: Path
    env: dict[str, str]

    @property
    def repo(self) -> Path:
        return self.root / "repo"

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            path = self.repo / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def commit(self) -> None:
        self.sh("git add --all && git commit --quiet --allow-empty --message Files")

    def sh(self, script: str) -> str:
        return subprocess.check_output(
            ["sh", "-ec", script], cwd=self.repo, env=self.env, text=True
        )

    def measure(self, command: Sequence[str]) -> Measure:
        """GNU time gives the peak: a child of this script would start from this script's own."""
        peak = self.root / "peak"
        timed = ["time", "--quiet", "--format=%M", f"--output={peak}", *command]
        with open(self.root / "stdout", "w+") as stdout, open(self.root / "stderr", "w") as stderr:
            used, began = cpu_of_children(), time.perf_counter()
            process = subprocess.run(
                timed,
                cwd=self.repo,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                check=False,
            )
            wall = time.perf_counter() - began
            cpu = cpu_of_children() - used
            stdout.seek(0)
            return Measure(
                wall, cpu, int(peak.read_text()) / 1024, process.returncode, stdout.read()
            )

    def must(self, command: Sequence[str]) -> Measure:
        measure = self.measure(command)
        if measure.code != 0:
            said = (self.root / "stderr").read_text()[-2000:] + measure.stdout[-2000:]
            sys.exit(f"{' '.join(command)} exited {measure.code}:\n{said}")
        return measure


@contextmanager
def machine() -> Iterator[Machine]:
    root = Path(tempfile.mkdtemp(prefix="tackroom-bench-"))
    for folder in ("home", "repo", "bin"):
        (root / folder).mkdir()
    (root / "home/.gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"
    )
    path = [root / "bin", PEERS / "conda/bin", os.environ["PATH"]]
    env = {"HOME": str(root / "home"), "PATH": ":".join(map(str, path))}
    env |= {name: os.environ[name] for name in ("PYENV_ROOT",) if name in os.environ}
    try:
        scratch = Machine(root, env)
        scratch.sh("git init --quiet --initial-branch=main")
        yield scratch
    finally:
        shutil.rmtree(root, ignore_errors=True)


def median(take: Callable[[], Measure], times: int = 5) -> Measure:
    """After one run to warm the caches."""
    take()
    runs = [take() for _ in range(times)]
    return Measure(
        statistics.median(run.wall for run in runs),
        statistics.median(run.cpu for run in runs),
        statistics.median(run.peak_mib for run in runs),
        runs[-1].code,
        runs[-1].stdout,
    )
