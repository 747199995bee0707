//! Whole runs with each kind of agent that talks to a model, against a scripted one on loopback.

use serde_json::json;
use tackroom_testkit::{Api, Provider, Received, Reply};

use crate::world::{World, assert_has};

fn world(provider: &Provider, agent: &str, flow: &str) -> World {
    let mut world = World::with_flow(flow, "");
    world.environment = provider.configure(&world.scratch, world.environment.clone());
    let own = "own: { kind: builtin, model: anthropic/claude-opus-5-5 }";
    let priced = "priced: { kind: codex, model: gpt-5.5 }";
    world.configure(&format!("agent: {agent}\nagents: {{ {own}, {priced} }}"));
    world
}

fn one_implements_and_the_other_reviews(implementer: &str, reviewer: &str) {
    let flow = format!(
        "
steps:
  - id: implement
    prompt: 'Do this: {{{{ ctx.work.body }}}}'
    checks: [{{ run: 'grep -q right work || {{ echo say right; exit 1; }}' }}]
  - id: review
    agent: {reviewer}
    access: read
    prompt: Review it
    output: {{ type: object, required: [findings], properties: {{ findings: {{ type: array, items: {{ type: string }} }} }} }}
    checks: [{{ read_fully: [README.md] }}]
    ok: output.findings == ['none']
"
    );
    let provider = Provider::scripted([
        Reply::shell("echo wrong > work"),
        Reply::text("My first answer."),
        Reply::shell("echo right > work"),
        Reply::text("Mended."),
        Reply::output(json!({"findings": ["unread"]})),
        Reply::shell("cat README.md"),
        Reply::output(json!({"findings": ["none"]})),
    ]);
    let world = world(&provider, implementer, &flow);
    let ran = world.run().done();

    assert_eq!(ran.steps("attempts"), json!([2, 2]));
    assert_eq!(ran.steps("output"), json!([null, {"findings": ["none"]}]));
    assert_eq!(world.on_branch(&ran, "work"), "right");
    assert!(ran.json["cost_usd"].as_f64().unwrap() > 0.0);
    for field in ["agent_version", "model"] {
        assert!(
            ran.steps(field).as_array().unwrap().iter().all(|value| value.is_string()),
            "{field}: {}",
            ran.steps(field)
        );
    }
    let requests = provider.requests();
    let api = |agent| if agent == "claude" { Api::Anthropic } else { Api::Responses };
    assert_eq!((requests[0].api, requests[6].api), (api(implementer), api(reviewer)));
    for earlier in ["Do this: the task", "echo wrong > work", "My first answer.", "say right"] {
        assert_has(&requests[2].text(), earlier);
    }
    assert_has(&requests[5].text(), "unread");
}

#[test]
#[ignore = "needs claude and codex"]
fn claude_implements_while_codex_reviews() {
    one_implements_and_the_other_reviews("claude", "priced");
}

#[test]
#[ignore = "needs claude and codex"]
fn codex_implements_while_claude_reviews() {
    one_implements_and_the_other_reviews("priced", "claude");
}

const ONE_STEP: &str = "steps: [{ id: a, prompt: '{{ ctx.work.body }}', attempts: 1 }]";

fn a_bad_key_is_an_error(agent: &str) {
    let provider = Provider::answering(|_| Reply::error(401));
    assert_eq!(world(&provider, agent, ONE_STEP).run().errs("401").steps("ended"), json!([false]));
}

fn prose_is_not_output(agent: &str) {
    let provider = Provider::answering(|_| Reply::text("It all looks fine."));
    let flow = "steps: [{ id: a, prompt: Go, attempts: 1, output: { type: object, properties: { fine: { type: boolean } } } }]";
    world(&provider, agent, flow).run().blocked("no structured output");
}

fn silence_is_not_an_answer(agent: &str) {
    let provider = Provider::answering(|_| Reply::text(""));
    assert_ne!(world(&provider, agent, ONE_STEP).run().text("status"), "done");
}

fn a_task_is_only_text(agent: &str) {
    let provider = Provider::answering(|_| Reply::text("Done."));
    let world = world(&provider, agent, ONE_STEP);
    std::fs::write(world.note_path("private"), "words that stay private").unwrap();
    let task = format!("/clear $(touch x) {{{{ 7*7 }}}} @{}", world.note_path("private").display());
    assert!(world.changed(&world.ask(&["run", "f", &task]).done()).is_empty());

    let seen: String = provider.requests().iter().map(Received::text).collect();
    assert_has(&seen, &task);
    assert!(!seen.contains("words that stay private"));
}

fn a_rate_limit_is_waited_out_on_the_first_attempt(agent: &str) {
    let provider = Provider::scripted([
        Reply::shell("echo x >> work"),
        Reply::error(429).retry_after(1),
        Reply::text("Done."),
    ]);
    let world = world(&provider, agent, ONE_STEP);
    let ran = world.run().done();
    assert_eq!(
        (ran.steps("attempts"), world.on_branch(&ran, "work")),
        (json!([1]), "x".to_owned())
    );
    assert_has(&provider.requests()[2].text(), "echo x >> work");
}

fn a_stalled_stream_ends_at_the_idle_limit(agent: &str) {
    let provider = Provider::answering(|_| Reply::stall());
    let world =
        world(&provider, agent, "steps: [{ id: a, prompt: Go, limits: { idle_seconds: 3 } }]");
    world.run().errs("idle limit");
    #[cfg(target_os = "linux")]
    assert_eq!(world.processes(), [""; 0]);
}

fn writes_outside_fail_and_a_read_only_step_changes_nothing(agent: &str) {
    let provider = Provider::scripted([
        Reply::shell(
            r#"touch inside; touch "$CHECKOUT/outside" "$HOME/outside"; env > $NOTES/env"#,
        ),
        Reply::text("Done."),
        Reply::shell("touch late; rm inside; echo looked at $(ls)"),
        Reply::text("Done."),
    ]);
    let mut world = world(
        &provider,
        agent,
        "steps: [{ id: a, prompt: Go }, { id: b, prompt: Look, access: read, attempts: 1 }]",
    );
    world.set("CHECKOUT", world.repo.path().to_owned());
    assert_eq!(world.changed(&world.run().done()), ["inside"]);
    assert!(
        !world.repo.path().join("outside").exists()
            && !world.scratch.home().join("outside").exists()
    );
    assert_has(&provider.requests()[3].text(), "looked at README.md inside");
    assert!(world.note("env").contains("CHECKOUT=") && !world.note("env").contains(Provider::KEY));
}

/// Makes a test of each of the functions above, for one agent.
macro_rules! tests_of {
    ($(#[$needs:meta])? $agent:ident) => {
        mod $agent {
            tests_of!(@each $(#[$needs])? $agent a_bad_key_is_an_error);
            tests_of!(@each $(#[$needs])? $agent prose_is_not_output);
            tests_of!(@each $(#[$needs])? $agent silence_is_not_an_answer);
            tests_of!(@each $(#[$needs])? $agent a_task_is_only_text);
            tests_of!(@each $(#[$needs])? $agent a_rate_limit_is_waited_out_on_the_first_attempt);
            tests_of!(@each $(#[$needs])? $agent a_stalled_stream_ends_at_the_idle_limit);
            tests_of!(@each #[ignore = "needs a sandbox and the agent"] $agent writes_outside_fail_and_a_read_only_step_changes_nothing);
        }
    };
    (@each $(#[$needs:meta])? $agent:ident $test:ident) => {
        #[test]
        $(#[$needs])?
        fn $test() {
            super::$test(stringify!($agent));
        }
    };
}

tests_of!(own);
tests_of!(
    #[ignore = "needs claude"]
    claude
);
tests_of!(
    #[ignore = "needs codex"]
    codex
);
