//! The agent's own tools: what the model is told about each, and the arguments that each takes.
//!
//! Every word here is sent with every request, and must leave a small model room to work.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::{Map, json};
use tackroom_model::{Call, Tool};

/// A call to one of them.
#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "input", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Use {
    ReadFile {
        path: String,
        offset: Option<usize>,
        limit: Option<NonZeroUsize>,
        column: Option<usize>,
    },
    SearchFiles {
        pattern: String,
        glob: Option<String>,
    },
    EditFile {
        path: String,
        old: String,
        new: String,
    },
    WriteFile {
        path: String,
        content: String,
    },
    RunCommand {
        command: String,
        timeout_seconds: Option<u64>,
    },
    RunTests {},
    LoadSkill {
        name: String,
    },
}

impl Use {
    pub(super) fn parse(call: &Call) -> serde_json::Result<Self> {
        serde_json::from_value(json!({"name": call.name, "input": call.input}))
    }
}

pub(super) struct Entry {
    pub(super) name: &'static str,
    description: &'static str,
    /// They are all strings.
    required: &'static [&'static str],
    /// With their types.
    optional: &'static [(&'static str, &'static str)],
}

pub(super) const CATALOG: [Entry; 7] = [
    Entry {
        name: "read_file",
        description: "Read a file, with line numbers, or list a folder. offset is the first line.",
        required: &["path"],
        optional: &[("offset", "integer"), ("limit", "integer"), ("column", "integer")],
    },
    Entry {
        name: "search_files",
        description: "Find lines that match a regular expression. glob limits the files: *.py, src/**.",
        required: &["pattern"],
        optional: &[("glob", "string")],
    },
    Entry {
        name: "edit_file",
        description: "Replace old, which must occur exactly once in the file, with new. No line numbers.",
        required: &["path", "old", "new"],
        optional: &[],
    },
    Entry {
        name: "write_file",
        description: "Create a file, or replace all of it.",
        required: &["path", "content"],
        optional: &[],
    },
    Entry {
        name: "run_command",
        description: "Run a command with sh, from the root. Whatever it starts ends when it does.",
        required: &["command"],
        optional: &[("timeout_seconds", "integer")],
    },
    Entry {
        name: "run_tests",
        description: "Run the project's tests.",
        required: &[],
        optional: &[],
    },
    Entry {
        name: "load_skill",
        description: "Load a skill by name.",
        required: &["name"],
        optional: &[],
    },
];

impl Entry {
    pub(super) fn tool(&self) -> Tool {
        let arguments = self.required.iter().map(|name| (*name, "string"));
        let arguments = arguments.chain(self.optional.iter().copied());
        let properties: Map<_, _> =
            arguments.map(|(name, kind)| (name.to_owned(), json!({"type": kind}))).collect();
        Tool {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: json!({"type": "object", "properties": properties, "required": self.required}),
        }
    }
}
