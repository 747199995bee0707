"""What the gateway adds to a model call, and how long a replay takes.

A `command` agent makes the same streamed call to an instant provider, in turn directly and through
the gateway of `tackroom eval --record`.
"""

import http.client
import json
import os
import socket
import statistics
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from harness import TACKROOM, machine, median

CALLS = 300
SIZES = [2_000, 50_000, 500_000]
CASES = 200


def stream() -> bytes:
    deltas: list[tuple[dict[str, str], str | None]]
    deltas = [({"content": "word "}, None)] * 50 + [({}, "stop")]
    chunks = [{"choices": [{"index": 0, "delta": it, "finish_reason": end}]} for it, end in deltas]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode()


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    reply = stream()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(self.reply)))
        self.end_headers()
        self.wfile.write(self.reply)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Caller:
    def __init__(self, base: str) -> None:
        url = urlsplit(base)
        self.path = f"{url.path}/chat/completions"
        self.connection = http.client.HTTPConnection(url.netloc)
        self.connection.connect()
        self.connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def milliseconds(self, body: bytes) -> float:
        # A real agent runs a tool between two calls.
        time.sleep(0.01)
        began = time.perf_counter()
        self.connection.request("POST", self.path, body, {"content-type": "application/json"})
        reply = self.connection.getresponse().read()
        took = time.perf_counter() - began
        assert reply == Provider.reply
        return took * 1000


def agent() -> None:
    direct, through = Caller(os.environ["PROVIDER"]), Caller(os.environ["OPENAI_BASE_URL"])
    for size in SIZES:
        messages = [
            {"role": "user", "content": f"{it} " + "word " * 200} for it in range(size // 1000)
        ]
        body = json.dumps({"model": "m", "stream": True, "messages": messages}).encode()
        pairs = [(direct.milliseconds(body), through.milliseconds(body)) for _ in range(CALLS)]
        added = [after - before for before, after in pairs]
        print(
            f"| {size // 1000} KB | {statistics.median(before for before, _ in pairs):.2f} ms "
            f"| {statistics.median(added):.2f} ms | {statistics.quantiles(added, n=20)[-1]:.2f} ms |"
        )


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    with machine() as scratch:
        scratch.env |= {"PROVIDER": url, "OPENAI_BASE_URL": url}
        settings = {
            "agent": {
                "kind": "command",
                "run": f"{sys.executable} -B {Path(__file__).resolve()} agent",
            },
            "agents": {"plain": {"kind": "builtin", "model": "m", "tools": []}},
            "models": {"m": {"api": "openai-chat", "name": "m", "base_url": url}},
        }
        cases = [
            {"id": f"c{it}", "prompt": f"Say {it}", "must_include": ["word"]} for it in range(CASES)
        ]
        scratch.write(
            {
                ".tackroom/tackroom.yaml": json.dumps(settings),
                "calls.jsonl": json.dumps({"id": "calls", "prompt": "Measure"}),
                "many.jsonl": "\n".join(map(json.dumps, cases)),
            }
        )
        scratch.commit()
        report = json.loads(
            scratch.must([TACKROOM, "eval", "calls.jsonl", "--record", "--json"]).stdout
        )
        shown = scratch.must([TACKROOM, "runs", "export", report["cases"][0]["run"]]).stdout
        events = map(json.loads, shown.splitlines())
        print("| Request | Direct | Added, median | Added, 95th percentile |\n|---|---|---|---|")
        print(next(event["text"] for event in events if event["type"] == "message"))

        many = [TACKROOM, "eval", "many.jsonl", "--agent", "plain"]
        for flags in ([], ["--record"], ["--replay"]):
            took = median(partial(scratch.must, [*many, *flags]))
            print(f"{CASES} one-call cases {flags}: {took.wall:.2f} s, {took.peak_mib:.0f} MiB")


if __name__ == "__main__":
    agent() if sys.argv[1:] == ["agent"] else main()
