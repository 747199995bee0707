//! Mistakes in use cases, each reported at its place.

use crate::bank::contracts;

#[test]
fn each_mistake_is_named_at_its_line() {
    let fields = "description: d\nfields:\n  amount: { type: number }\n";
    for (more, said) in [
        (
            "  b: { type: number, maximun: 5 }",
            "4:22: unknown key `maximun` (did you mean `maximum`?)",
        ),
        ("  b: { type: numbr }", "4:3: this is not a valid JSON Schema"),
        ("  b: { optional: maybe }", "4:8: `optional` has an invalid type"),
        ("  b: { type: number, default: x }", "4:22: this default does not fit"),
        ("  b: { catalog: docs }", "4:8: there is no catalog `docs`"),
        ("  b: { min_confidence: 0.5 }", "4:8: `min_confidence` needs a `catalog`"),
        ("  b: { readOnly: true }", "4:8: only `prefill` can fill"),
        (
            "policies: [{ when: fields.amonut > 5, then: refuse }]",
            "4:27: `fields.amonut` is not known here (did you mean `amount`?)",
        ),
        ("policies: [{ when: amount > 5, then: refuse }]", "4:20: `amount` is not known here"),
        ("policies: [{ when: 'true', then: deny }]", "unknown value `deny`"),
        (
            "policies: [{ when: 'true', then: refuse, queue: q }]",
            "4:49: only `then: handoff` has a `queue`",
        ),
        ("action: { tool: pya }", "4:17: there is no tool `pya` (did you mean `pay`?)"),
        ("action: { tool: by_card }", "4:17: the URL of `by_card` needs a field `card`"),
        ("action: { tool: pay, handoff: q }", "an action has either a `tool` or a `handoff`"),
        ("replies: { ok: '{{ result.data }}' }", "4:20: `result` is not known here"),
        ("knowledge: [../../../../etc/passwd]", "4:13: there is no file"),
        ("catalogs: { c: { tool: accounts } }", "4:13: no field chooses from this catalog"),
        (
            "  b: { catalog: c }\ncatalogs: { c: { tool: charges, with: { x: fields.b } } }",
            "`fields.b` is not known here",
        ),
        ("  b: { catalog: c }\ncatalogs: { c: { file: faq.md } }", "faq.md:"),
        ("prefill: { tool: by_card }", "4:18: the URL of `by_card` needs `card`"),
    ] {
        let found =
            contracts("{}", &[("u", &format!("{fields}{more}\n"))]).unwrap_err().to_string();
        assert!(found.contains(said), "{more}\n{found}");
    }
}

#[test]
fn names_and_settings_are_checked_too() {
    for (settings, name, said) in [
        ("{}", "cancel", "`cancel` is a built-in command"),
        ("{}", "two words", "holds only letters"),
        ("webhook: notfy", "u", "did you mean `notify`?"),
        ("language: German", "u", "this is not a language tag"),
        ("replies: { failed: 'No {1}' }", "u", "a hole that nothing will fill"),
        ("replies: { faild: No }", "u", "did you mean `failed`?"),
    ] {
        let found = contracts(settings, &[(name, "description: d")]).unwrap_err().to_string();
        assert!(found.contains(said), "{found}");
    }
}

#[test]
fn a_policy_on_an_optional_field_is_warned_of_unless_it_asks_whether_it_is_there() {
    let warnings = |when: &str| {
        let text = format!(
            "description: d\nfields: {{tip: {{optional: true}}}}\npolicies: [{{when: '{when}', then: refuse}}]"
        );
        contracts("{}", &[("u", &text)]).unwrap().warnings().len()
    };
    assert_eq!((warnings("fields.tip > 5"), warnings("has(fields.tip) && fields.tip > 5")), (1, 0));
}
