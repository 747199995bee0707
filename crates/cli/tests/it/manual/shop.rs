//! The project that the manual's commands run in: a cart with a bug, and a scripted model that mends it.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value, json};
use tackroom_testkit::{Provider, Received, Reply};

use crate::world::World;

const FILES: [(&str, &str); 3] = [
    ("Makefile", "test:\n\tsh tests/cart_test.sh\n"),
    ("cart.sh", "shipping() { echo $(($1 > 5000 ? 0 : 499)); }\n"),
    ("tests/cart_test.sh", ". ./cart.sh\n[ \"$(shipping 5000)\" = 0 ]\n"),
];

pub(super) const MEND: &str =
    "sed 's/> 5000/>= 5000/' cart.sh > new && mv new cart.sh && echo >> cart.sh";

pub(super) struct Shop {
    pub(super) world: World,
    _model: Provider,
}

impl Shop {
    /// `tackroom` is on its PATH, with a key for the model and no agent's CLI.
    pub(super) fn new() -> Self {
        let (mut world, model) = (World::new(&FILES), Provider::answering(answer));
        let programs = world.scratch.path().join("bin");
        fs::create_dir(&programs).unwrap();
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_tackroom"), programs.join("tackroom"))
            .unwrap();
        let path = world.environment.get("PATH").unwrap().to_owned();
        let has_agent =
            |folder: &Path| ["claude", "codex"].iter().any(|it| folder.join(it).exists());
        let others = std::env::split_paths(&path).filter(|folder| !has_agent(folder));
        world.set("PATH", std::env::join_paths([programs].into_iter().chain(others)).unwrap());
        world.set("ANTHROPIC_BASE_URL", model.url());
        world.set("ANTHROPIC_API_KEY", Provider::KEY);
        (1..=12).for_each(|month| write_transcript(&world, month));
        Self { world, _model: model }
    }
}

/// The first of them has the id that the manual uses.
fn write_transcript(world: &World, month: u8) {
    let session = format!("3b821af{:x}-0000-4000-8000-000000000000", month + 3);
    let call =
        json!({ "type": "tool_use", "id": session, "name": "Bash", "input": { "command": "ls" } });
    let reply = json!({ "id": session, "model": "claude-sonnet-4-5", "content": [call] });
    let said = |text| ("user", json!({ "content": text }));
    let lines = [said("Add a cart"), ("assistant", reply), said("No, in cents"), said("Ship it")];
    let lines = lines.iter().enumerate().map(|(n, (kind, message))| {
        let day = jiff::civil::date(2025, 9, 2) + jiff::Span::new().months(month - 1);
        let line = json!({
            "type": kind, "message": message, "uuid": format!("{month}-{n}"), "sessionId": session,
            "cwd": world.repo.path(), "timestamp": format!("{day}T12:0{n}:00Z"),
        });
        format!("{line}\n")
    });
    let folder = world.scratch.home().join(".claude/projects/shop");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{session}.jsonl")), String::from_iter(lines)).unwrap();
}

fn answer(request: &Received) -> Reply {
    let mut tools = request.body["tools"].as_array().into_iter().flatten();
    let schema = &request.body["output_config"]["format"]["schema"];
    if let Some(finish) = tools.find(|tool| tool["name"] == "finish") {
        Reply::call("finish", simplest(&finish["input_schema"]))
    } else if request.offers("edit_file") && request.turns() == 0 {
        Reply::call("run_command", json!({ "command": MEND }))
    } else if schema.is_null() {
        Reply::text("Done.")
    } else if request.text().contains("Fixed.") {
        Reply::output(json!({ "reason": "It names no cause.", "verdict": "fail" }))
    } else {
        Reply::output(simplest(schema))
    }
}

/// A value that fits. A plan has two parts, and a review finds nothing.
fn simplest(schema: &Value) -> Value {
    if let Some(first) = schema.pointer("/enum/0").or(schema.get("const")) {
        return first.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let fields = schema["properties"].as_object().unwrap().iter();
            let field = |(name, schema): (&String, &Value)| match name.as_str() {
                "findings" => (name.clone(), json!([])),
                "parts" => (name.clone(), vec![simplest(&schema["items"]); 2].into()),
                _ => (name.clone(), simplest(schema)),
            };
            Map::from_iter(fields.map(field)).into()
        }
        Some("array") => json!([simplest(&schema["items"])]),
        Some("boolean") => json!(true),
        Some("number" | "integer") => json!(1),
        Some("string") => json!("Free shipping"),
        _ => schema.pointer("/anyOf/0").map_or(Value::Null, simplest),
    }
}
