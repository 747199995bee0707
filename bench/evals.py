"""`eval` beside promptfoo, on cases whose model and command answer at once."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import TACKROOM, Machine, Measure, machine, median, only_loopback, peer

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
            [peer("promptfoo"), "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", JOBS]
        ),
        3,
    )


def show(name: str, ran: Measure) -> None:
    print(f"{name}: {ran.cpu:.2f} CPU s, {ran.wall:.2f} s, {ran.peak_mib:.0f} MiB", flush=True)


def compare(
    name: str, cases: int, settings: dict[str, Any], provider: object
) -> tuple[Measure, Measure]:
    """Ours and theirs. Ten times as many cases are shown too, to see how ours grows."""
    with machine() as scratch:
        scratch.write({"AGENTS.md": "Be brief.\n", "echo.sh": 'echo "$1"\n'})
        scratch.commit()
        show(f"{cases} {name}", small := ours(scratch, cases, settings))
        show("  promptfoo", promptfoo := theirs(scratch, cases, provider))
        show(f"{10 * cases} {name}", ours(scratch, 10 * cases, settings))
        return small, promptfoo


def model_calls(cases: int) -> tuple[Measure, Measure]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        model = {"api": "openai-chat", "base_url": url, "name": "m"}
        settings = {"agent": {"kind": "builtin", "model": "m", "tools": []}, "models": {"m": model}}
        provider = {"id": "openai:chat:m", "config": {"apiBaseUrl": url, "apiKey": "none"}}
        measures = compare("model-call cases", cases, settings, provider)
        server.shutdown()
        return measures


def commands(cases: int) -> tuple[Measure, Measure]:
    settings = {"agent": {"kind": "command", "run": "cat"}}
    return compare("command cases", cases, settings, "exec: sh echo.sh")


if __name__ == "__main__":
    only_loopback()
    model_calls(1000)
    commands(200)
