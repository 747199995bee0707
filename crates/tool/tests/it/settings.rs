//! Mistakes under `tools:`.

use crate::Rig;

#[test]
fn each_mistake_is_named_at_its_line() {
    let settings = "\
a: {}
b: { run: x, http: { url: 'http://h/' } }
c: { run: 'pay ${{ fields.amount }}' }
d: { http: { url: 'http://h/{user}' } }
e: { http: { url: 'http://h/', headers_env: { Authorization: Bearer abc } } }
f: { mcp: { tool: x } }
g: { run: x, input: { type: strin } }
h: { run: x, ok: result.ok }
i: { mcp: { url: 'http://h/{user.id}' } }
";
    let expected = [
        "exactly one of",
        "exactly one of",
        "cannot stand in a command",
        "no `{user}`",
        "not the name of an environment variable",
        "either `run`",
        "not a valid JSON Schema",
        "cannot see `result`",
        "the same for every call",
    ];
    let found = Rig::load(settings).err().unwrap();
    assert_eq!(found.iter().count(), expected.len(), "{found}");
    for ((line, mistake), expected) in (1..).zip(found.iter()).zip(expected) {
        let said = mistake.to_string();
        assert!(
            said.starts_with(&format!("tools.yaml:{line}:")) && said.contains(expected),
            "{said}"
        );
    }
}

#[test]
fn a_variable_that_is_not_set_is_no_mistake_in_the_file_but_keeps_a_tool_from_being_ready() {
    let rig = Rig::new(
        "a: { http: { url: '{env.NO_URL}/x' } }\nb: { run: x }\n\
         c: { http: { url: 'http://h/', headers_env: { X-Key: NO_KEY } } }",
    );
    assert_eq!(
        rig.tools.ready().unwrap_err(),
        "tool `a`: its URL needs NO_URL, which is not set\n\
         tool `c`: its headers need NO_KEY, which is not set"
    );
}
