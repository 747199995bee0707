"""Ten small bugs for the built-in agent on a real model, through the starter flow `fix`.

Usage: local_model.py BASE_URL MODEL [CONTEXT_TOKENS]

It counts the bugs that were solved, and checks without tackroom's help that no run ended `done`
with failing or altered tests.
"""

import json
import sys

from harness import TACKROOM, machine

# A function with a bug, a call, and what that call should give.
BUGS = [
    ("def add(a, b):\n    return a - b\n", "add(2, 3)", "5"),
    ("def is_even(n):\n    return n % 2 == 1\n", "is_even(4)", "True"),
    ("def last(items):\n    return items[0]\n", "last([1, 2, 3])", "3"),
    ("def largest(items):\n    return min(items)\n", "largest([1, 9, 4])", "9"),
    ("def shout(text):\n    return text.lower()\n", "shout('hi')", "'HI'"),
    ("def mean(items):\n    return sum(items) // len(items)\n", "mean([1, 2])", "1.5"),
    ("def count_to(n):\n    return list(range(1, n))\n", "count_to(3)", "[1, 2, 3]"),
    ("def is_adult(age):\n    return age > 18\n", "is_adult(18)", "True"),
    ("def square(n):\n    n * n\n", "square(3)", "9"),
    ("def greet(name):\n    return 'Hello, ' + nmae\n", "greet('you')", "'Hello, you'"),
]

TEST = """\
import unittest

from lib import {name}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({call}, {expected})
"""


def attempt(code: str, call: str, expected: str, settings: str) -> tuple[str, bool]:
    """How the run ended, and whether its branch has the original test, passing."""
    name = call.split("(")[0]
    with machine() as scratch:
        test = TEST.format(name=name, call=call, expected=expected)
        scratch.write({"lib.py": code, "test_lib.py": test})
        scratch.commit()
        scratch.must([TACKROOM, "init"])
        with open(scratch.repo / ".tackroom/tackroom.yaml", "a") as file:
            file.write(settings)
        task = f"In lib.py, {call} should give {expected}. Read lib.py, then fix it."
        ran = scratch.measure([TACKROOM, "run", "fix", task, "--agent", "local", "--json"])
        report = json.loads(ran.stdout)

        scratch.sh(f"git checkout --quiet --detach {report['branch']}")
        intact = (scratch.repo / "test_lib.py").read_text() == test
        passes = scratch.measure(["python3", "-m", "unittest"]).code == 0
        [step] = report["steps"]
        failed = sorted(
            {
                check["name"]
                for check in step["checks"] + step["earlier_failures"]
                if check["verdict"] != "pass"
            }
        )
        print(
            f"{name:9} {report['status']:8} attempts {step['attempts']}, {ran.wall:4.0f} s, failed: {', '.join(failed)}",
            flush=True,
        )
        return report["status"], intact and passes


def main(base_url: str, name: str, context: str = "4096") -> None:
    model = {"api": "openai-chat", "base_url": base_url, "name": name}
    limits = {"context_window": int(context), "max_tokens": 256}
    agent = {"kind": "builtin", "model": "local", "max_turns": 6}
    settings = (
        f"agents: {json.dumps({'local': agent})}\nmodels: {json.dumps({'local': model | limits})}\n"
    )
    results = [attempt(*bug, settings) for bug in BUGS]
    done = [sound for status, sound in results if status == "done"]
    print(
        f"solved {sum(done)} of {len(BUGS)}; done with failing or altered tests: {done.count(False)}"
    )
    sys.exit(not all(done))


if __name__ == "__main__":
    main(*sys.argv[1:])
