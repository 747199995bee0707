//! Structured output, for schemas that neither CLI takes as they are.

use serde_json::{Value, json};
use tackroom_testkit::Reply;

use super::rig::Rig;

with_both!(an_awkward_schema_is_accepted, a_list_comes_back_as_a_list, prose_is_no_output);

fn awkward() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "x-owner": "review",
        "type": "object",
        "required": ["findings"],
        "properties": {
            "findings": { "type": "array", "uniqueItems": true, "items": { "$ref": "#/$defs/finding" } },
            "summary": { "type": "string", "format": "made-up" },
            "counts": { "type": "object", "additionalProperties": { "type": "integer" } },
            "pair": { "type": "array", "prefixItems": [{ "type": "string" }] },
            "owner": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
        },
        "$defs": { "finding": {
            "required": ["level"],
            "properties": { "level": { "enum": ["high", "low"] }, "cause": { "$ref": "#/$defs/finding" } },
        }},
    })
}

async fn an_awkward_schema_is_accepted(kind: &str) {
    let output = json!({ "findings": [{ "level": "low" }], "counts": { "a": 1 } });
    let mut rig = Rig::new(kind, [Reply::output(output.clone()), Reply::output(output.clone())]);
    rig.require(awkward());
    assert_eq!(rig.answer(None).await.output, Some(output.clone()));
    assert_eq!(rig.answer(Some("Again")).await.output, Some(output));
    assert!(rig.provider.requests().iter().all(|request| request.text().contains("uniqueItems")));
    assert_eq!(rig.results(), []);
}

async fn a_list_comes_back_as_a_list(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::output(json!({ "value": [1, 2] }))]);
    rig.require(json!({ "type": "array", "items": { "type": "integer" } }));
    let reply = rig.answer(None).await;
    assert_eq!((reply.output, reply.text.as_str()), (Some(json!([1, 2])), ""));
}

async fn prose_is_no_output(kind: &str) {
    let mut rig = Rig::new(kind, [Reply::text("Looks good"), Reply::text("Looks good")]);
    rig.require(awkward());
    let reply = rig.answer(None).await;
    assert_eq!((reply.output, reply.text.as_str()), (None, "Looks good"));
}

/// The rules that OpenAI publishes for strict mode.
fn assert_strict(schema: &Value) {
    for (keyword, value) in schema.as_object().unwrap() {
        match keyword.as_str() {
            "properties" => value.as_object().unwrap().values().for_each(assert_strict),
            "anyOf" => value.as_array().unwrap().iter().for_each(assert_strict),
            "items" => assert_strict(value),
            "type" | "enum" | "required" | "additionalProperties" | "description" => {}
            other => panic!("`{other}` in {schema}"),
        }
    }
    assert!(schema.get("type").or(schema.get("anyOf")).is_some(), "{schema}");
    if schema["type"] == "object" {
        assert_eq!(schema["additionalProperties"], false);
        let names: Value = schema["properties"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(schema["required"], names);
    }
}

#[tokio::test]
async fn a_strict_answer_is_mapped_back_to_the_users_schema() {
    let findings = json!([{ "level": "low", "cause": null }, { "level": "high", "cause": r#"{"level":"low"}"# }]);
    let cases = [
        (
            awkward(),
            json!({ "findings": findings, "summary": null, "counts": r#"{"a":1}"#, "pair": null, "owner": null }),
            json!({
                "findings": [{ "level": "low" }, { "level": "high", "cause": { "level": "low" } }],
                "counts": { "a": 1 },
                "owner": null,
            }),
        ),
        (json!({ "type": "object" }), json!({ "value": r#"{"any":1}"# }), json!({ "any": 1 })),
        (json!(true), json!({ "value": "null" }), Value::Null),
        (json!({ "const": "yes" }), json!({ "value": "yes" }), json!("yes")),
        (json!({ "type": "string" }), json!({ "value": "12" }), json!("12")),
    ];
    for (schema, strict, original) in cases {
        let mut rig = Rig::new("kind: codex", []);
        let message = json!({ "type": "agent_message", "text": strict.to_string() });
        rig.stub(
            "codex",
            &[
                json!({ "type": "item.completed", "item": message }),
                json!({ "type": "turn.completed" }),
            ],
        );
        rig.stub_script(
            "codex",
            r#"until [ "$1" = --output-schema ]; do shift; done; cp "$2" ~/schema; cat ~/events"#,
        );
        rig.require(schema);
        assert_eq!(rig.answer(None).await.output.as_ref(), Some(&original));
        rig.visit.output.as_ref().unwrap().check(&original).unwrap();

        let fitted: Value = serde_json::from_str(&rig.stub_got("schema")).unwrap();
        assert_eq!(fitted["type"], "object");
        assert_strict(&fitted);
        tackroom_core::Schema::new(fitted).unwrap().check(&strict).unwrap();
    }
}
