//! Users' files as they are saved, in repositories as they are, and at the sizes that they reach.

mod conversions;
mod every_command;
mod routes;
mod saving;
mod sizes;

use crate::world::World;

const SETTINGS: &str = "\
agent: { kind: command, run: cat }
agents:
  edit: { kind: command, run: echo two >> code }
  own: { kind: builtin, model: canned }
model: talk
models: { canned: { script: replies.yaml }, talk: { script: talk.yaml } }
test: grep -q one code
tracker: { folder: issues }
deliver: merge
hooks: { primer: Verify first. }
tools: { open_dispute: { run: cat } }";

/// One of each kind of file that people write.
const FILES: [(&str, &str); 19] = [
    ("code", "one\n"),
    ("sub/deep/file", "x\n"),
    ("other/AGENTS.md", "# Rules\n\nBe brief.\n"),
    ("faq.md", "# FAQ\n\nA dispute takes ten days.\n"),
    ("issues/1.md", "---\nstatus: ready\n---\n# Ship café free\n\nIt is off.\n"),
    (
        ".tackroom/flows/say.yaml",
        "steps:\n  - id: a\n    uses: say\n    with:\n      word: café\n    context: [faq.md]\n",
    ),
    (
        ".tackroom/flows/edit.yaml",
        "checks: [tests: true]\nsteps: [{ id: a, prompt: Go, agent: edit }]\n",
    ),
    (
        ".tackroom/flows/ship.yaml",
        "steps:\n  - { id: a, run: touch shipped }\n  - uses: sync\n  - uses: deliver\n",
    ),
    (
        ".tackroom/steps/say/step.yaml",
        "inputs:\n  word: string\nagent: own\nprepare: |\n  sh \"$TACKROOM_STEP/count.sh\"\nok: output.n == 2\n",
    ),
    (".tackroom/steps/say/count.sh", "set -e\necho '{\"n\": 2}'\n"),
    (
        ".tackroom/steps/say/prompt.md",
        "{{ ctx.work.body }}\n{% if prepared.n %}\nSay {{ inputs.word }}.\n{% endif %}\n",
    ),
    (
        ".tackroom/steps/say/output.schema.json",
        "{\n\t\"type\": \"object\",\n\t\"required\": [\"n\"]\n}\n",
    ),
    (".tackroom/replies.yaml", "- output:\n    n: 2\n"),
    (
        ".tackroom/talk.yaml",
        "- when: never bought
  output: { commands: [dispute, { do: set, field: amount, value: 40, quote: '40' }] }
- { when: Fixed, output: { reason: None is given., verdict: fail } }
- { when: Because, output: { reason: One is given., verdict: pass } }
",
    ),
    (
        ".tackroom/usecases/dispute.yaml",
        "description: Dispute a charge\nfields:\n  amount: { type: number }\nknowledge: [faq.md]\naction: { tool: open_dispute }\n",
    ),
    (
        ".tackroom/evals/lines.jsonl",
        "{\"id\": \"fixture\", \"prompt\": \"Say caf\\u00e9\", \"files\": [\"code\"], \"must_include\": [\"café\"]}\n",
    ),
    (
        ".tackroom/evals/list.yaml",
        "- id: head\n  prompt: |\n    Say\n    café\n  workspace: HEAD\n  checks: [matches: \"Say\\ncafé\", run: test -f other/AGENTS.md]\n",
    ),
    (
        ".tackroom/evals/talk.yaml",
        "- id: disputes
  turns: [I never bought this for 40, { confirm: true }]
  fixtures: { open_dispute: { id: D-1 } }
  expect: { actions: [{ tool: open_dispute, with: { amount: 40 } }] }
",
    ),
    (
        ".tackroom/evals/judges/why.yaml",
        "rubric: It says why.\nexamples:\n  - { task: Fix, answer: Because., label: pass }\n  - { task: Fix, answer: Fixed., label: fail }\n",
    ),
];

fn project() -> World {
    let world = World::new(&FILES);
    world.configure(SETTINGS);
    world.repo.commit();
    world
}
