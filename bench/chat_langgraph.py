"""The turn of chat.py as a LangGraph graph on SQLite. It runs in the peer's own environment.

    chat_langgraph.py DATABASE sync|async history|latest CONVERSATIONS TURNS

The model is a function that answers at once. `latest` keeps only the last exchange in the state,
which is the least that LangGraph can be asked to store; `history` keeps every message.
"""

import asyncio
import importlib
import json
import operator
import resource
import sqlite3
import sys
import time
from typing import Annotated, Any, TypedDict

graphs = importlib.import_module("langgraph.graph")
SETTINGS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"


class Latest(TypedDict):
    text: str
    amount: int
    messages: list[dict[str, str]]


class History(TypedDict):
    text: str
    amount: int
    messages: Annotated[list[dict[str, str]], operator.add]


def turn(state: Any) -> dict[str, Any]:
    asked = {"role": "user", "content": state["text"]}
    reply = {"role": "assistant", "content": "Why do you dispute it?"}
    return {"amount": int(state["text"].split()[2]), "messages": [asked, reply]}


async def turn_async(state: Any) -> dict[str, Any]:
    return turn(state)


def graph(state: type, node: Any, saver: Any) -> Any:
    builder = graphs.StateGraph(state)
    builder.add_node("turn", node)
    builder.add_edge(graphs.START, "turn")
    return builder.compile(checkpointer=saver)


def message(conversation: int, number: int) -> tuple[dict[str, str], dict[str, Any]]:
    thread = {"configurable": {"thread_id": f"c{conversation}"}}
    return {"text": f"It was {40 + number % 2} euros"}, thread


def in_turn(file: str, state: type, conversations: int, turns: int) -> dict[str, Any]:
    db = sqlite3.connect(file, check_same_thread=False)
    db.executescript(SETTINGS)
    app = graph(state, turn, importlib.import_module("langgraph.checkpoint.sqlite").SqliteSaver(db))
    seconds, sizes, used = [], [], time.process_time()
    for number in range(turns):
        began = time.perf_counter()
        for conversation in range(conversations):
            after = app.invoke(*message(conversation, number), durability="exit")
            assert after["amount"] == 40 + number % 2
        seconds.append(time.perf_counter() - began)
        sizes.append(db.execute("PRAGMA page_count").fetchone()[0] * 4096)
    assert db.execute("PRAGMA synchronous").fetchone() == (2,)
    cpu = time.process_time() - used
    return {"wall": sum(seconds), "cpu": cpu, "seconds": seconds, "sizes": sizes}


async def at_once(file: str, state: type, conversations: int, turns: int) -> dict[str, Any]:
    savers = importlib.import_module("langgraph.checkpoint.sqlite.aio")
    async with savers.AsyncSqliteSaver.from_conn_string(file) as saver:
        await saver.conn.executescript(SETTINGS)
        app = graph(state, turn_async, saver)

        async def talk(conversation: int) -> None:
            for number in range(turns):
                after = await app.ainvoke(*message(conversation, number), durability="exit")
                assert after["amount"] == 40 + number % 2

        began, used = time.perf_counter(), time.process_time()
        await asyncio.gather(*map(talk, range(conversations)))
        return {"wall": time.perf_counter() - began, "cpu": time.process_time() - used}


def main() -> None:
    file, manner, keeps, conversations, turns = sys.argv[1:]
    work = (file, History if keeps == "history" else Latest, int(conversations), int(turns))
    result = in_turn(*work) if manner == "sync" else asyncio.run(at_once(*work))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps(result | {"peak_mib": peak}))


if __name__ == "__main__":
    main()
