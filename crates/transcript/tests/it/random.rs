//! Random transcripts, spelt and damaged at random: the quick count, the full trace and a plain
//! count over fully parsed lines must agree.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use tackroom_core::Activity;
use tackroom_transcript::Transcript;

use crate::logs::{Folder, Log, bash, response};

/// Prompts, tool calls, and tokens of output.
type Counts = (Vec<String>, usize, u64);

/// Text that looks like records to anything but a parser. Some is longer than a read.
fn decoy(rng: &mut Rng) -> String {
    let record = response("decoy", bash("decoy", "ls"), 999).to_string();
    let pieces = [&record, "\\", "\"", "\n", "\"type\":\"user\"", "}{", "→😀", "\\\""];
    let text: String = (0..rng.u8(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
    format!("a{}z", text.repeat(if rng.u8(..60) == 0 { 700 } else { 1 }))
}

fn log(rng: &mut Rng) -> Log {
    let mut log = Log::new("s");
    log.user("Begin");
    for number in 0..30 {
        let (message, call, text) =
            (format!("m{}", rng.u8(..12)), format!("t{number}"), decoy(rng));
        match rng.u8(..5) {
            0 => log.user(text),
            1 => log.assistant(&message, json!({ "type": "text", "text": text }), rng.u64(..500)),
            2 => log.assistant(&message, bash(&call, &text), rng.u64(..500)),
            3 => log.result(&call, &text, false).with(json!({ "toolUseResult": response("inner", bash("inner", "ls"), 999) })),
            _ => log.claude(json!({ "type": "progress", "data": { "message": response(&message, json!({}), rng.u64(..500)) } })),
        };
    }
    log
}

/// With its keys in any order, any spacing, and some letters escaped.
fn spelt(value: &Value, rng: &mut Rng) -> String {
    let gap = ["", "", " "][rng.usize(..3)];
    match value {
        Value::Object(fields) => {
            let field = |(key, it): (&String, _)| {
                format!("{}{gap}:{gap}{}", spelt(&key.as_str().into(), rng), spelt(it, rng))
            };
            let mut fields: Vec<_> = fields.iter().map(field).collect();
            rng.shuffle(&mut fields);
            format!("{{{gap}{}}}", fields.join(&format!(",{gap}")))
        }
        Value::Array(items) => format!(
            "[{}{gap}]",
            items.iter().map(|it| spelt(it, rng)).collect::<Vec<_>>().join(",")
        ),
        Value::String(_) if rng.u8(..8) == 0 => value.to_string().replace('e', "\\u0065"),
        _ => value.to_string(),
    }
}

fn plain_count(lines: &[String]) -> Counts {
    let (mut prompts, mut calls, mut outputs) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for line in lines {
        let record: Value = serde_json::from_str(line).unwrap();
        let record =
            if record["type"] == "progress" { &record["data"]["message"] } else { &record };
        let message = &record["message"];
        prompts.extend(message["content"].as_str().map(str::to_owned));
        if record["type"] == "assistant" {
            let most: &mut u64 = outputs.entry(message["id"].to_string()).or_default();
            *most = message["usage"]["output_tokens"].as_u64().unwrap().max(*most);
            calls.extend(message["content"][0]["id"].as_str().map(str::to_owned));
        }
    }
    (prompts, calls.len(), outputs.values().sum())
}

fn trace_count(transcript: &Transcript) -> Counts {
    let mut counts = Counts::default();
    for activity in transcript.entries.iter().filter_map(|entry| entry.activity()) {
        match activity {
            Activity::Prompt { text } => counts.0.push(text.clone()),
            Activity::ToolCall(_) => counts.1 += 1,
            Activity::Spent(spend) => counts.2 += spend.usage.output,
            _ => {}
        }
    }
    counts
}

#[test]
fn the_quick_count_and_the_trace_equal_a_full_parse_of_the_whole_records() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let (mut file, mut whole) = (String::new(), Vec::new());
        for (number, record) in log(&mut rng).records.iter().enumerate() {
            let line = spelt(record, &mut rng);
            if number > 0 && rng.u8(..8) == 0 {
                file += "\n";
                file += &line[..line.floor_char_boundary(rng.usize(..line.len()))];
            } else {
                file += &line;
                whole.push(line);
            }
            file += ["\n", "\n", "\r\n", ""][rng.usize(..4)];
        }
        let folder = Folder::new();
        let transcript = Transcript::read(&folder.add("a.jsonl", file)).unwrap();
        let corpus = folder.corpus();
        let (tally, turns) =
            (corpus.conversations[0].tally, corpus.turns().map(|(_, it)| it.text.clone()));

        let expected = plain_count(&whole);
        assert_eq!(trace_count(&transcript), expected, "seed {seed}");
        assert_eq!(
            (turns.collect(), tally.tool_calls as usize, tally.spending.usage.output),
            expected,
            "seed {seed}"
        );
    }
}
