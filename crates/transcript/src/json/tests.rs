//! The index against a full parse.

use fastrand::Rng;
use serde_json::Value;

use super::{Index, Json, last_object};

const PIECES: [&str; 24] = [
    "a",
    "type",
    " ",
    "é",
    "→",
    "😀",
    "{",
    "}",
    "[",
    "]",
    ":",
    ",",
    "#",
    "\\\"",
    "\\\\",
    "\\n",
    "\\/",
    "\\b",
    "\\f",
    "\\t",
    "\\r",
    "\\u0074",
    "\\ud83d\\ude00",
    "0123456789abcdefghijklm",
];
const SCALARS: [&str; 10] =
    ["true", "false", "null", "0", "-0", "17", "-3.25", "1e5", "2.5E-3", "18446744073709551615"];

fn string(rng: &mut Rng) -> String {
    let length = if rng.u8(..8) == 0 { rng.usize(..60) } else { rng.usize(..5) };
    (0..length).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
}

fn space(rng: &mut Rng) -> &'static str {
    ["", "", "", " ", "\t ", "\r"][rng.usize(..6)]
}

fn object(rng: &mut Rng, depth: u32) -> String {
    let member = |n| {
        let (key, value) = (string(rng), value(rng, depth + 1));
        format!("{}\"{key}~{n}\"{}:{}{value}{}", space(rng), space(rng), space(rng), space(rng))
    };
    format!("{{{}}}", (0..depth.abs_diff(4)).map(member).collect::<Vec<_>>().join(","))
}

fn value(rng: &mut Rng, depth: u32) -> String {
    match rng.u8(..if depth < 4 { 6 } else { 4 }) {
        0 => SCALARS[rng.usize(..SCALARS.len())].to_owned(),
        1..4 => format!("\"{}\"", string(rng)),
        4 => object(rng, depth),
        _ => {
            let items: Vec<_> = (0..rng.u8(..4)).map(|_| value(rng, depth + 1)).collect();
            format!("[{}{}]", items.join(", "), space(rng))
        }
    }
}

fn indexed(line: &str) -> Option<Value> {
    let mut index = Index::default();
    index.object(line).filter(|(_, rest)| rest.trim().is_empty()).map(|(json, _)| json.value())
}

fn assert_found_by_name(json: Json<'_>, full: &Value) {
    for (name, field) in full.as_object().into_iter().flatten() {
        assert_eq!(&json.get(name).value(), field);
        assert_eq!(&json.pick(["absent", name])[1].value(), field);
        assert_found_by_name(json.get(name), field);
    }
    assert!(!json.get("absent").exists());
}

#[test]
fn every_value_and_lookup_equals_that_of_a_full_parse() {
    let (mut rng, mut index) = (Rng::with_seed(1), Index::default());
    for _ in 0..1500 {
        let line = object(&mut rng, 0);
        let full: Value = serde_json::from_str(&line).unwrap();
        let (json, rest) = index.object(&line).unwrap();
        assert_eq!((json.value(), rest), (full.clone(), ""), "{line}");
        assert_found_by_name(json, &full);
    }
}

#[test]
fn a_mangled_line_is_refused_exactly_when_a_full_parse_refuses_its_structure() {
    let mut rng = Rng::with_seed(2);
    let (mut kept, mut refused) = (0, 0);
    for _ in 0..8000 {
        let mut line = object(&mut rng, 1);
        let at = line.floor_char_boundary(rng.usize(1..line.len()));
        match rng.u8(..3) {
            0 => line.truncate(at),
            1 => drop(line.remove(at)),
            _ => line.insert(at, rng.choice(*b"\"\\{}[],:0-.e \0").unwrap().into()),
        }
        let of_a_token = ["escape", "surrogate", "control character", "number out of range"];
        match serde_json::from_str::<Value>(&line) {
            Ok(full) => {
                kept += 1;
                assert_eq!(indexed(&line), Some(full), "{line}");
            }
            Err(why) if of_a_token.iter().any(|it| why.to_string().contains(it)) => {}
            Err(why) => {
                refused += 1;
                assert_eq!(indexed(&line), None, "{why}: {line}");
            }
        }
    }
    assert!(kept > 1000 && refused > 1000, "{kept} kept, {refused} refused");
}

#[test]
fn an_object_is_found_after_any_cut_through_the_one_before() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..1500 {
        let (first, second) = (object(&mut rng, 1), object(&mut rng, 1));
        let cut = first.floor_char_boundary(rng.usize(..first.len()));
        assert_eq!(last_object(&format!("{}{second}", &first[..cut])), Some(cut));
    }
}

#[test]
fn a_string_full_of_escaped_quotes_ends_where_it_does_after_any_run_of_backslashes() {
    for (length, backslashes) in (0..140).flat_map(|it| [0, 1, 2, 3, 32, 70].map(|run| (it, run))) {
        let run = "\\".repeat(backslashes);
        let text = format!("\"{}{run}\"{}{run}", "x".repeat(length), "\"y".repeat(length / 3));
        let full = serde_json::json!({ "a": text, "b": "z".repeat(40) });
        assert_eq!(indexed(&full.to_string()), Some(full));
    }
}

#[test]
fn half_a_surrogate_pair_costs_one_character() {
    let read = indexed(r#"{"a":"x\ud83d y\ude00\ud83d\ud83d\ude00 \q \u12"}"#).unwrap();
    assert_eq!(read["a"], "x\u{fffd} y\u{fffd}\u{fffd}😀 \\q \\u12");
}

#[test]
fn nesting_past_the_limit_is_refused_without_a_deep_stack() {
    let nested = |depth| format!("{{\"a\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
    assert!(indexed(&nested(127)).is_some());
    assert!(indexed(&nested(100_000)).is_none());
}
