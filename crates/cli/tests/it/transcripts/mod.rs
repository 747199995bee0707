//! `transcripts`, and `runs show` and `runs export` on a transcript.

mod labelling;
mod reading;
mod real;
mod scoring;
mod trend;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::world::World;

/// Each has a task, then a redirect, then a follow-up.
const CONVERSATIONS: [[&str; 3]; 6] = [
    ["Add a cart", "No, keep the old API", "Now add tests"],
    ["Fix the build", "No need to touch CI", "Thanks"],
    ["Rename it", "You guessed; read the file first", "No problem, commit it"],
    ["Bump the version", "No. Patch only", "Push it"],
    ["Write docs", "That is far too long", "Good"],
    ["Speed it up", "You guessed again", "Ship it"],
];

impl World {
    pub(crate) fn in_utc() -> Self {
        let mut world = Self::new(&[("README.md", "A project.\n")]);
        world.set("TZ", "UTC");
        world
    }

    /// With [`CONVERSATIONS`] in claude's usual folder, on the first six days of March.
    pub(crate) fn with_transcripts() -> Self {
        let world = Self::in_utc();
        for (number, prompts) in CONVERSATIONS.iter().enumerate() {
            world.write_session(number, &format!("2026-03-0{}", number + 1), prompts);
        }
        world
    }

    pub(crate) fn session_file(&self, number: usize) -> PathBuf {
        self.scratch.home().join(format!(".claude/projects/shop/{}.jsonl", session(number)))
    }

    /// Prompt N stands on line 2N - 1, and a response of 110 tokens follows each.
    pub(crate) fn write_session(&self, number: usize, day: &str, prompts: &[&str]) {
        let mut lines = String::new();
        for (turn, prompt) in prompts.iter().enumerate() {
            let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
            let answer = json!({
                "id": format!("msg_{number}_{turn}"), "model": "claude-sonnet-4-5", "usage": usage,
                "content": [{ "type": "text", "text": format!("Answer {}", turn + 1) }],
            });
            for (second, kind, message) in
                [(0, "user", json!({ "content": prompt })), (5, "assistant", answer)]
            {
                let record = json!({
                    "type": kind, "message": message, "uuid": format!("{number}-{turn}-{kind}"),
                    "sessionId": session(number), "cwd": "/home/u/shop", "version": "2.1.100",
                    "timestamp": format!("{day}T12:{turn:02}:0{second}Z"),
                });
                lines += &format!("{record}\n");
            }
        }
        let file = self.session_file(number);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, lines).unwrap();
    }

    /// Writes `labels.jsonl` in the repository, from `(conversation, line, redirect)`.
    fn write_labels(&self, labels: impl IntoIterator<Item = (usize, usize, bool)>) {
        let row = |(number, line, redirect)| {
            format!(
                "{}\n",
                json!({ "file": self.session_file(number), "line": line, "redirect": redirect })
            )
        };
        self.repo.write("labels.jsonl", &labels.into_iter().map(row).collect::<String>());
    }

    fn label_all(&self) {
        self.write_labels(
            (0..6).flat_map(|number| [1, 3, 5].map(|line| (number, line, line == 3))),
        );
    }
}

pub(crate) fn session(number: usize) -> String {
    format!("{number}{number}aaaaaa-0000-4000-8000-000000000000")
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// Several fields of an object.
fn fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}
