"""Made-up transcripts in claude's format, for a machine that has no real ones to measure on.

Their mix of lines is near that of public ones: tool results are about half of the bytes and vary
widely in size, and replies and progress lines are most of the rest.
"""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

PLAIN = [
    "the",
    "a",
    "of",
    "fn",
    "let",
    "if",
    "value,",
    "{}",
    "()",
    "return",
    "path/to/file.rs",
    "é",
]
WORDS = [*PLAIN, '"name"', "test\n", "error\n    "]


class Session:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.id, self.last = self.uuid(), self.uuid()
        self.now = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=7 * seed)

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def text(self, typical_words: int) -> str:
        words = int(typical_words * self.random.lognormvariate(0, 1.2)) + 1
        return " ".join(self.random.choices(WORDS, k=words))

    def line(self, kind: str, **fields: object) -> dict[str, Any]:
        parent, self.last = self.last, self.uuid()
        self.now += timedelta(seconds=self.random.randint(1, 20))
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "userType": "external",
            "cwd": "/srv/shop",
            "sessionId": self.id,
            "version": "2.1.200",
            "gitBranch": "main",
            "type": kind,
            **fields,
            "uuid": self.last,
            "timestamp": f"{self.now:%Y-%m-%dT%H:%M:%S}.000Z",
        }

    def reply(self, *blocks: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """One line a block, each with the usage of the whole."""
        name, between = self.uuid().replace("-", ""), self.random.randint
        usage = {
            "input_tokens": between(1, 50),
            "cache_creation_input_tokens": between(0, 5000),
            "cache_read_input_tokens": between(10_000, 150_000),
            "output_tokens": between(20, 900),
            "service_tier": "standard",
        }
        for block in blocks:
            message = {"model": "claude-sonnet-4-5-20250929", "id": f"msg_{name}"}
            rest = {"type": "message", "role": "assistant", "content": [block], "usage": usage}
            yield self.line("assistant", message=message | rest, requestId=f"req_{name}")

    def tool_call(self) -> Iterator[dict[str, Any]]:
        call, output = f"toolu_{self.uuid().replace('-', '')}", self.text(250)
        said = [{"type": "text", "text": self.text(40)}] * (self.random.random() < 0.4)
        thought = [{"type": "thinking", "thinking": self.text(250)}] * (self.random.random() < 0.2)
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self.text(80)}}
        yield from self.reply(*thought, *said, use)
        progress = {"type": "hook_progress", "hookEvent": "PostToolUse", "command": self.text(40)}
        yield self.line("progress", data=progress, toolUseID=call, parentToolUseID=call)
        result = {"tool_use_id": call, "type": "tool_result", "content": output}
        message = {"role": "user", "content": [result]}
        yield self.line("user", message=message, toolUseResult={"stdout": output, "stderr": ""})

    def lines(self) -> Iterator[dict[str, Any]]:
        for _ in range(self.random.randint(1, 6)):
            yield self.line("user", message={"role": "user", "content": self.text(25)})
            for _ in range(self.random.randint(0, 20)):
                yield from self.tool_call()
            yield from self.reply({"type": "text", "text": self.text(80)})


def write(corpus: Path, sessions: int = 150) -> Path:
    """Fills `corpus/claude`, the same way each time."""
    for seed in range(sessions):
        session = Session(seed)
        file = corpus / "claude" / f"project-{seed % 12}" / f"{session.id}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = (
            json.dumps(it, separators=(",", ":"), ensure_ascii=False) for it in session.lines()
        )
        file.write_text("\n".join(lines) + "\n")
    return corpus
