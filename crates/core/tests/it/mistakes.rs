//! A mistake is named by its cause, on its own line.

use serde::Deserialize;
use tackroom_core::{Diagnostics, Source, yaml};

use crate::refused;

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only the reading matters")]
struct Sample {
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only the reading matters")]
struct Step {
    id: String,
    seconds: Option<f64>,
}

#[test]
fn a_mistake_in_yaml_is_named_on_its_line() {
    for (rest, place, cause) in [
        ("steps:\n\t- id: a\n", "f:3:", "tabs"),
        ("steps:\n- id: a: b\n", "f:3:8", "mapping values"),
        ("steps:\n- id: 'a\n", "f:3:7", "unclosed quote"),
        ("steps:\n- id:\u{a0}a\n", "f:3:", "line 3 has a no-break space"),
        ("steps:\n- id:\u{a0}a\n  seconds: 1\n", "f:3:", "line 3 has a no-break space"),
        ("```yaml\nsteps: []\n```\n", "f:2:1", "line 2 is a Markdown fence"),
        ("steps:\n- { id: a, seconds: 90s }\n", "f:3:21", "expected a number"),
        ("steps:\n  id: a\n", "f:3:", "expected a list"),
        ("steps: []\n---\nsteps: []\n", "f:4:", "a second YAML document"),
        ("steps: []\nsteps: []\n", "f:3:1", "duplicate"),
        ("", "f:", "there is nothing in this file"),
    ] {
        let read = || yaml::parse::<Sample>(&Source::new("f", &format!("# été\n{rest}")));
        refused(read(), place);
        refused(read(), cause);
    }
}

#[test]
fn a_mistake_in_json_is_placed_in_the_file_and_not_in_its_part() {
    let source = Source::new("f", "[1]\n\n[2, é]\n");
    let error = source.lines().nth(1).unwrap().json::<Vec<u8>>("a list").unwrap_err();
    assert_eq!(error.to_string(), "f:3:5: this is not a list: expected value");
    refused(Source::new("f", "[\n1,\n\"2\"]").whole().json::<Vec<u8>>("a list"), "f:3:");
}

#[test]
fn each_mistake_is_said_once_and_a_flood_of_them_is_cut_short() {
    let (source, mut found) = (Source::new("f", &"x\n".repeat(5000)), Diagnostics::default());
    source.lines().flat_map(|line| [line.clone(), line]).for_each(|it| found.push(it.error("no")));
    let said: Vec<_> = found.iter().map(ToString::to_string).collect();
    assert_eq!(said[99..], ["f:100:1: no", "there are more than these 100; mend them first"]);
}
