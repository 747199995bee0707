"""How well a real model understands through `tackroom chat`, on public data.

Usage: understanding.py DATA BASE_URL MODEL [--routing N] [--fields N] [--confirmations N] [--seed N]

DATA holds `clinc-banking.jsonl` (CLINC150, Larson et al. 2019) and `sgd-schemas.json` with
`sgd-dialogues.jsonl` (Schema-Guided Dialogue, Rastogi et al. 2020). The use cases are generated from
CLINC's training examples and from SGD's schemas, and from nothing else. Each N is the size of a
seeded sample: 0 skips that part, and -1 takes all.
"""

import argparse
import json
import math
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from harness import TACKROOM, Machine, machine

Json = Any
T = TypeVar("T")


def rate(hits: int, total: int) -> str:
    """With its 95% Wilson interval."""
    if total == 0:
        return "none to count"
    share, z = hits / total, 1.96
    middle = share + z * z / (2 * total)
    spread = z * math.sqrt(share * (1 - share) / total + z * z / (4 * total * total))
    low, high = ((middle + side * spread) / (1 + z * z / total) for side in (-1, 1))
    return f"{hits} of {total}, {share:.0%} ({low:.0%} to {high:.0%})"


def sample(items: list[T], size: int, seed: int) -> list[T]:
    return items if size < 0 else random.Random(seed).sample(items, min(size, len(items)))


def lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class Agent:
    """A project in a scratch machine, and what its model has been asked so far."""

    scratch: Machine
    is_verbose: bool
    calls: Counter[int] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    seconds: float = 0

    def set_up(self, settings: Json, use_cases: dict[str, Json]) -> None:
        files = {f".tackroom/usecases/{name}.yaml": spec for name, spec in use_cases.items()}
        files[".tackroom/tackroom.yaml"] = settings
        self.scratch.write({path: json.dumps(content) for path, content in files.items()})

    def converse(self, messages: list[Json]) -> tuple[Json, list[Json]]:
        """The state after the last message, and that turn's events."""
        said = [part for message in messages for part in ("--message", json.dumps(message))]
        ran = self.scratch.must([TACKROOM, "chat", "--json", *said])
        report = json.loads(ran.stdout)
        show = [TACKROOM, "chat", "show", report["conversation"], "--trace", "--json"]
        trace = json.loads(self.scratch.must(show).stdout)
        turn = trace[max(i for i, event in enumerate(trace) if event.get("that") == "received") :]
        spent = [event for event in turn if event["type"] == "spent"]
        self.calls[sum(spend["calls"] for spend in spent)] += 1
        for spend in spent:
            self.tokens.update(spend["usage"])
        self.seconds += ran.wall
        return report["answers"][-1]["state"], turn

    def note(self, *what: object) -> None:
        if self.is_verbose:
            print(*what, file=sys.stderr, flush=True)

    def report(self) -> None:
        turns = self.calls.total()
        read = self.tokens["input"] + self.tokens["cache_read"]
        print(
            f"  at most {max(self.calls)} model calls a turn; {self.seconds / turns:.1f} s a turn; "
            f"{self.tokens['cache_read'] / max(read, 1):.0%} of prompt tokens came from the cache",
            flush=True,
        )


def routing(agent: Agent, settings: Json, data: Path, size: int, seed: int) -> None:
    rows = lines(data / "clinc-banking.jsonl")
    examples = defaultdict(list)
    for row in rows:
        if row["split"] == "train":
            examples[row["intent"]].append(row["text"])
    # The files list near-copies side by side, and only the first few fit into the prompt.
    for texts in examples.values():
        random.Random(0).shuffle(texts)
    strays = examples.pop("oos")
    use_cases = {
        intent: {"description": intent.replace("_", " "), "examples": texts}
        for intent, texts in examples.items()
    }
    agent.set_up(settings | {"chat": {"out_of_scope": strays}}, use_cases)

    right: Counter[bool] = Counter()
    asked: Counter[bool] = Counter()
    for row in sample([row for row in rows if row["split"] != "train"], size, seed):
        state, _ = agent.converse([{"text": row["text"]}])
        # A needless handover is neither a route nor a refusal.
        found = state["activeUseCase"] or ("oos" if state["phase"] == "routing" else "a person")
        asked[row["intent"] == "oos"] += 1
        right[row["intent"] == "oos"] += found == row["intent"]
        if found != row["intent"]:
            agent.note(f"{row['text']!r}: {found}, not {row['intent']}")
    print(f"routing, {len(use_cases)} use cases")
    print(f"  all messages:        {rate(right.total(), asked.total())}")
    print(f"  in scope:            {rate(right[False], asked[False])}")
    print(f"  out-of-scope recall: {rate(right[True], asked[True])}")


@dataclass
class Turn:
    """One user turn of a dialogue, with what was known before it."""

    use_case: str
    known: dict[str, str]
    text: str
    told: dict[str, list[str]]
    """The fields that it gives, each with every spelling that the annotators accept."""
    agrees: bool | None
    """Whether it says yes, if it answers a request to confirm."""

    def messages(self) -> list[Json]:
        if not self.known:
            return [{"start": self.use_case, "text": self.text}]
        return [{"start": self.use_case, "fields": self.known}, {"text": self.text}]


def sgd_use_cases(data: Path) -> dict[str, Json]:
    use_cases = {}
    for service in json.loads((data / "sgd-schemas.json").read_text()):
        slots = {slot["name"]: slot for slot in service["slots"]}
        for intent in service["intents"]:
            fields = {}
            for name in [*intent["required_slots"], *intent["optional_slots"]]:
                fields[name] = {"type": "string", "description": slots[name]["description"]}
                if slots[name]["is_categorical"]:
                    fields[name]["enum"] = slots[name]["possible_values"]
                if name in intent["optional_slots"]:
                    fields[name]["optional"] = True
            use_cases[f"{service['service_name']}.{intent['name']}"] = {
                "description": intent["description"],
                "fields": fields,
                "action": {"tool": "act"},
            }
    return use_cases


def sgd_turns(data: Path, use_cases: dict[str, Json]) -> Iterator[Turn]:
    for dialogue in lines(data / "sgd-dialogues.jsonl"):
        known: dict[str, str] = {}
        shown: dict[str, str] = {}
        for turn in dialogue["turns"]:
            frame = turn["frames"][0]
            acts = frame["actions"]
            if turn["speaker"] == "SYSTEM":
                shown = {act["slot"]: act["values"][0] for act in acts if act["act"] == "CONFIRM"}
                continue
            name = f"{frame['service']}.{frame['state']['active_intent']}"
            values = frame["state"]["slot_values"]
            if name in use_cases:
                fields = use_cases[name]["fields"]
                before = {
                    slot: value
                    for slot, value in (known | shown).items()
                    if slot in fields and value in fields[slot].get("enum", [value])
                    if value != "dontcare"
                }
                told = {
                    act["slot"]: act["values"] + act["canonical_values"] + values[act["slot"]]
                    for act in acts
                    if act["act"] == "INFORM" and act["slot"] in fields
                    if act["values"] != ["dontcare"]
                }
                is_complete = all(slot in before or "optional" in fields[slot] for slot in fields)
                agrees = any(act["act"] == "AFFIRM" for act in acts)
                yield Turn(
                    name, before, turn["utterance"], told, agrees if shown and is_complete else None
                )
            known = {slot: spellings[0] for slot, spellings in values.items()}


def is_said(value: str, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text, re.IGNORECASE) is not None


def filling(agent: Agent, turns: list[Turn]) -> None:
    count: Counter[str] = Counter()
    for turn in sorted(turns, key=lambda turn: turn.use_case):
        state, events = agent.converse(turn.messages())
        is_same_task = state["activeUseCase"] == turn.use_case
        facts = {fact["fieldId"]: fact["value"] for fact in state["collectedFacts"]}
        right = {
            slot
            for slot, spellings in turn.told.items()
            if is_same_task and facts.get(slot, "").casefold() in map(str.casefold, spellings)
        }
        known = turn.known if is_same_task else {}
        wrong = {s: v for s, v in facts.items() if s not in right and v != known.get(s)}
        invented = {s: v for s, v in wrong.items() if not is_said(v, turn.text)}
        count.update(
            told=len(turn.told),
            right=len(right),
            exact=len(right) == len(turn.told) and not wrong,
            written=len(right) + len(wrong),
            invented=len(invented),
            misplaced=len(wrong) - len(invented),
            refused=sum("field" in e["command"] for e in events if e.get("refused")),
        )
        if wrong or len(right) < len(turn.told):
            missed = {slot: turn.told[slot][0] for slot in turn.told.keys() - right}
            commands = [(e["command"], e["refused"]) for e in events if "command" in e]
            agent.note(f"{turn.text!r}: missed {missed}, wrong {wrong}, invented {invented}")
            agent.note("   ", json.dumps(commands))
    print(f"fields, {len(turns)} turns that give one or more")
    print(f"  values that reached state as annotated: {rate(count['right'], count['told'])}")
    print(f"  turns with all of them and no other:    {rate(count['exact'], len(turns))}")
    print(f"  values that the model gave and code refused: {count['refused']}")
    print(f"  of {count['written']} values that reached state,")
    print(f"    the user's words, but not as annotated: {count['misplaced']}")
    print(f"    invented (not annotated, not said):     {count['invented']}")


def confirming(agent: Agent, turns: list[Turn]) -> None:
    asked: Counter[bool] = Counter()
    acted: Counter[bool] = Counter()
    for turn in sorted(turns, key=lambda turn: turn.use_case):
        _, events = agent.converse(turn.messages())
        has_acted = any(event.get("that") == "intended" for event in events)
        asked[bool(turn.agrees)] += 1
        acted[bool(turn.agrees)] += has_acted
        if has_acted != turn.agrees:
            agent.note(f"{turn.text!r}: {'acted' if has_acted else 'did not act'}")
            agent.note(
                "   ", json.dumps([(e["command"], e["refused"]) for e in events if "command" in e])
            )
    print("replies to a confirmation")
    print(f"  acted on a yes:                {rate(acted[True], asked[True])}")
    print(f"  acted on a no or a correction: {rate(acted[False], asked[False])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("base_url")
    parser.add_argument("model")
    for name, default in [("routing", 160), ("fields", 50), ("confirmations", 24), ("seed", 1)]:
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--verbose", action="store_true", help="print each mistake")
    args = parser.parse_args()

    model = {"api": "openai-chat", "base_url": args.base_url, "name": args.model, "max_tokens": 400}
    settings = {"model": "it", "models": {"it": model}, "tools": {"act": {"run": "true"}}}
    use_cases = sgd_use_cases(args.data)
    turns = list(sgd_turns(args.data, use_cases))
    half = args.confirmations if args.confirmations < 0 else args.confirmations // 2
    replies = [[turn for turn in turns if turn.agrees is agrees] for agrees in (True, False)]

    for part in [part for part in ("routing", "fields", "confirmations") if getattr(args, part)]:
        with machine() as scratch:
            agent = Agent(scratch, args.verbose)
            if part == "routing":
                routing(agent, settings, args.data, args.routing, args.seed)
            elif part == "fields":
                agent.set_up(settings, use_cases)
                filling(agent, sample([t for t in turns if t.told], args.fields, args.seed))
            else:
                agent.set_up(settings, use_cases)
                confirming(agent, [t for kind in replies for t in sample(kind, half, args.seed)])
            agent.report()


if __name__ == "__main__":
    main()
