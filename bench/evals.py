"""`eval` beside promptfoo, on cases whose model and command answer at once.

It runs in a network namespace with only loopback, since promptfoo reports home even when told not to.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import TACKROOM, Machine, Measure, machine, median

JOBS = "8"
QUIET = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}


class Model(BaseHTTPRequestHandler):
    """Chat completions that repeat the last message."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = {"role": "assistant", "content": f"You said: {request['messages'][-1]['content']}"}
        choice = {
            "index": 0,
            "delta" if request.get("stream") else "message": said,
            "finish_reason": "stop",
        }
        usage = {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30}
        body = json.dumps({"id": "c", "model": "m", "choices": [choice], "usage": usage})
        kind = "text/event-stream" if request.get("stream") else "application/json"
        data = (f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: object) -> None:
        pass


def expectations(n: int) -> tuple[str, str, str, str]:
    """A prompt, text that its answer has, text that it lacks, and a pattern. All differ by case."""
    return f"Order {n} is late.", f"Order {n}", f"refund {n}", f"{n} is (late|lost)"


def ours(scratch: Machine, cases: int, settings: dict[str, Any]) -> Measure:
    lines = []
    for n in range(cases):
        prompt, has, lacks, pattern = expectations(n)
        case = {"id": f"c{n}", "prompt": prompt, "must_include": [has], "must_not_include": [lacks]}
        lines.append(json.dumps(case | {"checks": [{"matches": pattern}]}))
    scratch.write(
        {
            ".tackroom/tackroom.yaml": json.dumps(settings),
            ".tackroom/evals/a.jsonl": "\n".join(lines),
        }
    )
    ran = median(lambda: scratch.must([TACKROOM, "eval", "--jobs", JOBS]), 3)
    assert f"{cases} agent runs" in ran.stdout, ran.stdout
    return ran


def theirs(scratch: Machine, cases: int, provider: object) -> Measure:
    tests = []
    for n in range(cases):
        prompt, *values = expectations(n)
        checks = zip(("contains", "not-contains", "regex"), values, strict=True)
        tests.append(
            {
                "vars": {"text": prompt},
                "assert": [{"type": kind, "value": value} for kind, value in checks],
            }
        )
    scratch.write(
        {
            "promptfooconfig.json": json.dumps(
                {"prompts": ["{{text}}"], "providers": [provider], "tests": tests}
            )
        }
    )
    scratch.env |= QUIET
    return median(
        lambda: scratch.must(
            ["promptfoo", "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", JOBS]
        ),
        3,
    )


def show(name: str, ran: Measure) -> None:
    print(f"{name}: {ran.cpu:.2f} CPU s, {ran.wall:.2f} s, {ran.peak_mib:.0f} MiB", flush=True)


def compare(name: str, cases: int, settings: dict[str, Any], provider: object) -> None:
    with machine() as scratch:
        scratch.write({"AGENTS.md": "Be brief.\n", "echo.sh": 'echo "$1"\n'})
        scratch.commit()
        show(f"{cases} {name}", small := ours(scratch, cases, settings))
        if "--alone" not in sys.argv:
            show("  promptfoo", peer := theirs(scratch, cases, provider))
            print(
                f"  {peer.cpu / small.cpu:.1f} times less CPU, {small.peak_mib / peer.peak_mib:.2f} of the memory"
            )
        show(f"{10 * cases} {name}", large := ours(scratch, 10 * cases, settings))
        print(f"  {large.wall / small.wall:.1f} times as long")


def main() -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"

    model = {"api": "openai-chat", "base_url": url, "name": "m"}
    settings = {"agent": {"kind": "builtin", "model": "m", "tools": []}, "models": {"m": model}}
    compare(
        "model-call cases",
        1000,
        settings,
        {"id": "openai:chat:m", "config": {"apiBaseUrl": url, "apiKey": "none"}},
    )
    compare("command cases", 200, {"agent": {"kind": "command", "run": "cat"}}, "exec: sh echo.sh")


if __name__ == "__main__":
    if "ONLY_LOOPBACK" not in os.environ:
        again = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv]
        os.execvpe(again[0], again, os.environ | {"ONLY_LOOPBACK": "1"})
    main()
