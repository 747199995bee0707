"""A small bank for the support example: documents, charges, disputes, and an inbox for each customer.

    python3 backend.py [--port 9000] [--database bank.db]

It trusts the `Tackroom-User` header, as a backend behind a shared secret may. Each POST is carried
out once for its `Idempotency-Key`: the effect and the answer are stored in one transaction.
"""

import argparse
import hmac
import json
import os
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

SCHEMA = """
CREATE TABLE IF NOT EXISTS documents (id TEXT PRIMARY KEY, owner, title, kind, ready);
CREATE TABLE IF NOT EXISTS charges (id TEXT PRIMARY KEY, owner, merchant, day, amount);
CREATE TABLE IF NOT EXISTS disputes (number INTEGER PRIMARY KEY, owner, charge UNIQUE, details);
CREATE TABLE IF NOT EXISTS inbox (owner, kind, text);
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, status, body);
INSERT OR IGNORE INTO documents VALUES
    ('doc-1', 'u1', 'Statement for November', 'statement', 1),
    ('doc-2', 'u1', 'Statement for December', 'statement', 1),
    ('doc-3', 'u1', 'Tax certificate', 'tax', 0),
    ('doc-4', 'u2', 'Loan agreement', 'contract', 1);
INSERT OR IGNORE INTO charges VALUES
    ('ch-1', 'u1', 'the coffee shop', '12 December', 4.5),
    ('ch-2', 'u1', 'the shoe shop', '14 December', 89),
    ('ch-3', 'u1', 'the airline', '20 December', 740),
    ('ch-4', 'u2', 'the book shop', '3 December', 23);
"""

# What else the disputes team needs to know, by the reason for the dispute.
FORMS: dict[str, dict[str, Any]] = {
    "fraud": {
        "has_card": {
            "type": "boolean",
            "title": "Card still with you",
            "ask": "Do you still have your card?",
        }
    },
    "duplicate": {
        "times_charged": {"type": "integer", "minimum": 2, "ask": "How often were you charged?"}
    },
    "not_received": {
        "item": {"type": "string", "ask": "What did you order?"},
        "asked_merchant": {"type": "boolean", "ask": "Have you asked the merchant about it?"},
    },
}

Answer = tuple[int, Any]


def refusal(status: int, code: str, hint: str) -> Answer:
    return status, {"status": "fatal_error", "reasonCode": code, "agentHint": hint}


def read(db: sqlite3.Connection, user: str, path: str, query: dict[str, list[str]]) -> Answer:
    def mine(table: str) -> list[sqlite3.Row]:
        return db.execute(f"SELECT * FROM {table} WHERE owner = ?", [user]).fetchall()

    match path:
        case "/documents":
            return 200, [
                {
                    "id": row["id"],
                    "label": row["title"],
                    "metadata": {"kind": row["kind"]},
                    "canDeliver": bool(row["ready"]),
                }
                for row in mine("documents")
            ]
        case "/charges":
            return 200, [
                {
                    "id": row["id"],
                    "label": f"{row['amount']:.2f} EUR at {row['merchant']} on {row['day']}",
                    "metadata": {"amount": row["amount"]},
                }
                for row in mine("charges")
            ]
        case "/dispute-form":
            return 200, {"fields": FORMS.get(query.get("reason", [""])[0], {})}
        case "/disputes" | "/inbox":
            return 200, [dict(row) for row in mine(path[1:])]
    return refusal(404, "no_such_route", "The bank has no such service.")


def send_documents(db: sqlite3.Connection, user: str, ids: list[str]) -> Answer:
    ready = db.execute("SELECT id, title FROM documents WHERE owner = ? AND ready", [user])
    titles = dict(ready.fetchall())
    if not all(wanted in titles for wanted in ids):
        return refusal(404, "no_such_document", "That document is not available.")
    db.executemany("INSERT INTO inbox VALUES (?, 'document', ?)", [(user, titles[i]) for i in ids])
    return 201, {"files": [{"id": sent, "name": titles[sent]} for sent in ids]}


def open_dispute(db: sqlite3.Connection, user: str, details: dict[str, Any]) -> Answer:
    charge = details["charge"]
    if not db.execute(
        "SELECT 1 FROM charges WHERE id = ? AND owner = ?", [charge, user]
    ).fetchone():
        return refusal(404, "no_such_charge", "That charge is not on this account.")
    if db.execute("SELECT 1 FROM disputes WHERE charge = ?", [charge]).fetchone():
        return refusal(409, "already_disputed", "That charge is already being disputed.")
    row = [user, charge, json.dumps(details)]
    number = db.execute("INSERT INTO disputes VALUES (NULL, ?, ?, ?)", row).lastrowid
    return 201, {"reference": f"D-{number:04}"}


def write(db: sqlite3.Connection, user: str, path: str, body: dict[str, Any]) -> Answer:
    match path:
        case "/deliveries":
            return send_documents(db, user, body["documents"])
        case "/disputes":
            return open_dispute(db, user, body)
        case "/inbox":
            db.execute(
                "INSERT INTO inbox VALUES (?, 'message', ?)", [user, body["message"]["text"]]
            )
            return 201, {}
    return refusal(404, "no_such_route", "The bank has no such service.")


def once(db: sqlite3.Connection, key: str, user: str, path: str, body: dict[str, Any]) -> Answer:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if seen := db.execute("SELECT status, body FROM answers WHERE key = ?", [key]).fetchone():
            return seen["status"], json.loads(seen["body"])
        status, answer = write(db, user, path, body)
        db.execute("INSERT INTO answers VALUES (?, ?, ?)", [key, status, json.dumps(answer)])
        return status, answer


class Bank(BaseHTTPRequestHandler):
    database = ""
    secret = b""

    def answer(self) -> Answer:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not hmac.compare_digest(self.headers.get("X-Api-Key", "").encode(), self.secret):
            return 401, {"error": "X-Api-Key is wrong"}
        url, user = urlsplit(self.path), unquote(self.headers.get("Tackroom-User", ""))
        with closing(sqlite3.connect(self.database)) as db:
            db.row_factory = sqlite3.Row
            if self.command == "GET":
                return read(db, user, url.path, parse_qs(url.query))
            if not (key := self.headers.get("Idempotency-Key")):
                return 400, {"error": "Idempotency-Key is missing"}
            try:
                return once(db, key, user, url.path, json.loads(body))
            except (KeyError, TypeError, ValueError) as error:
                return 400, {"error": repr(error)}

    def do_GET(self) -> None:
        status, answer = self.answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        """It shares a terminal with the chat."""


def main() -> None:
    parser = argparse.ArgumentParser(description="The support example's bank.")
    parser.add_argument("--port", type=int, default=9000)
    parser.add_argument("--database", default="bank.db")
    args = parser.parse_args()
    if not (secret := os.environ.get("BANK_KEY")):
        sys.exit("set BANK_KEY to the secret that callers must send")
    Bank.database, Bank.secret = args.database, secret.encode()
    with closing(sqlite3.connect(args.database)) as db:
        db.executescript(SCHEMA)
    server = ThreadingHTTPServer(("127.0.0.1", args.port), Bank)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
