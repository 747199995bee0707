//! Past a limit comes a refusal that names it, and up to it the right answer.

use serde_json::{Value, json};
use tackroom_core::{Globs, Redactor, Schema};

use crate::{eval, read, refused, render};

fn nested(levels: usize, innermost: Value) -> Value {
    (0..levels).fold(innermost, |inner, _| json!([inner]))
}

#[test]
fn yaml_may_nest_64_levels() {
    assert_eq!(read(&nested(64, json!(1)).to_string()).unwrap(), nested(64, json!(1)));
    for deep in [nested(65, json!(1)).to_string(), "[".repeat(100_000), "- ".repeat(100_000)] {
        refused(read(&deep), "deeper than 64 levels");
    }
}

#[test]
fn an_alias_bomb_is_refused_and_an_anchor_that_every_case_uses_is_not() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb: String = (1..12).map(level).collect();
    refused(read(&format!("a0: &a0 x\n{bomb}")), "the aliases repeat more than");
    let text = format!("a0: &a0 {}\n{bomb}", "x".repeat(100_000));
    refused(read(&text), "more than 64 MiB of text");

    let cases = read(&format!("- &all {{ a: 1 }}\n{}", "- { <<: *all, b: 2 }\n".repeat(12_000)));
    assert_eq!(cases.unwrap()[12_000], json!({ "a": 1, "b": 2 }));
}

#[test]
fn an_expression_cannot_fill_the_memory() {
    let thirty = "a".repeat(30);
    for growth in [
        ".map(x, x + x + x + x)".to_owned(),
        ".map(x, [x, x, x, x, x, x, x, x])".to_owned(),
        ".map(x, { 1: x, 2: x, 3: x, 4: x })".to_owned(),
        ".map(x, '%s%s%s%s'.format([x, x, x, x]))".to_owned(),
        format!(".map(x, x.replace('a', '{thirty}'))"),
        ".map(x, x.split('').join(x))".to_owned(),
    ] {
        let seed = format!("['{}']", thirty.repeat(30));
        refused(eval(&format!("{seed}{}", growth.repeat(12))), "builds more than 64 MiB");
    }
    assert_eq!(
        eval("a.list.map(x, x + x)").unwrap(),
        json!(["xx", "yy"]),
        "the next starts afresh"
    );
}

#[test]
fn the_functions_that_are_charged_give_the_usual_answers() {
    for (source, answer) in [
        ("a.text.replace('é', 'e')", json!("e e")),
        ("a.text.replace('é', 'e', 1)", json!("e é")),
        ("a.text.replace('', '-', -1)", json!("-é- -é-")),
        ("a.list.map(x, x + '!').join(', ') + a.list.join()", json!("x!, y!xy")),
        ("[a.n + 1, null, { 'k': a.list + [1.5] }]", json!([3, null, { "k": ["x", "y", 1.5] }])),
        ("a.list.filter(x, x in ['y']).exists_one(x, true)", json!(true)),
    ] {
        assert_eq!(eval(source).unwrap(), answer, "{source}");
    }
    refused(eval("[1].join(',')"), "only text");
}

#[test]
fn an_expression_may_be_neither_long_nor_deep() {
    let test = || {
        refused(eval(&format!("'{}'", "x".repeat(4096))), "at most 4096 bytes");
        refused(eval(&format!("1{}", "+1".repeat(2000))), "at most 32 levels");
        refused(eval(&format!("{}1{}", "(".repeat(2000), ")".repeat(2000))), "at most 32 levels");
        assert_eq!(eval(&format!("1{}", "+1".repeat(30))).unwrap(), json!(31));
    };
    // Unoptimised, the library's parser needs more stack for 32 levels than a test's thread has.
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_template_cannot_overflow_the_stack() {
    for link in ["+1", ".a", "|abs", "[0]", " or 1"] {
        refused(render(&format!("\n{{{{ a{} }}}}", link.repeat(200_000))), "f:2:1: a template may");
    }
    assert_eq!(render(&format!("{{{{ a.n{} }}}}", "+1".repeat(240))).unwrap(), "242");
    let branches = |count| format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(count));
    assert_eq!(render(&branches(100)).unwrap(), "");
    refused(render(&branches(101)), "at most 100 `elif`s");
    refused(render(&"{{ 1 }}".repeat(7000)), "at most 20000 words and signs");
    refused(render("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), "recursion");
    refused(render("{% set n = namespace() %}{% set n.own = n %}{{ n }}"), "namespace");
}

#[test]
fn a_template_cannot_fill_the_memory() {
    let doubled = |how: &str| format!("{{% set x = 'x' * 9999 %}}{}{{{{ x }}}}", how.repeat(40));
    refused(render(&doubled("{% set x = x ~ x %}")), "builds too much text");
    refused(render(&doubled("{% set x = [x, x] %}")), "more than 16 MiB of JSON");
}

#[test]
fn a_recursive_schema_names_a_shallow_mismatch_and_survives_a_deep_one() {
    let list = json!({ "type": "array", "items": { "$ref": "#" } });
    let either = Schema::new(json!({ "anyOf": [list, list, { "type": "string" }] })).unwrap();
    assert_eq!(either.check(&nested(60, json!("leaf"))), Ok(()));
    refused(either.check(&nested(60, json!(1))), "branch too often");
    refused(Schema::new(list).unwrap().check(&nested(60, json!(1))), "1 is not of type \"array\"");

    let twice = |n: usize| json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/{n}") }); 2] });
    let mut levels: Value = (0..40).map(|n| (n.to_string(), twice(n + 1))).collect();
    levels["40"] = json!({ "type": "string" });
    let doubling = Schema::new(json!({ "$ref": "#/$defs/0", "$defs": levels })).unwrap();
    assert_eq!(doubling.check(&json!("fits")), Ok(()));
    refused(doubling.check(&json!(1)), "branch too often");
}

#[test]
fn a_glob_may_be_neither_long_nor_deep() {
    refused(Globs::new(["*a".repeat(513)]), "at most 1024 bytes");
    assert!(Globs::new(["*a".repeat(512)]).unwrap().matches("a".repeat(512)));
    assert!(Globs::new([format!("{}{}", "{a,".repeat(255), "}".repeat(255))]).is_err());
}

#[test]
fn a_value_too_deep_to_be_read_back_is_stored_with_its_depths_as_text() {
    let mut value = nested(127, json!("pass-word"));
    Redactor::new(["pass-word"]).json(&mut value);
    assert_eq!(value, nested(100, nested(27, json!("[redacted]")).to_string().into()));
}
