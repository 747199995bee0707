//! What a tape holds, and when there is none.

use serde_json::json;
use tackroom_testkit::{Provider, Received, Reply};

use super::{TAPE, in_turn, project};
use crate::world::{World, assert_has};

fn one_case(provider: &Provider, agent: &str) -> World {
    project(
        provider,
        agent,
        &[],
        &[json!({ "id": "a", "prompt": "Look", "must_include": ["Done"] })],
    )
}

fn looks_and_answers() -> Provider {
    Provider::answering(in_turn([
        Reply::shells(["pwd", "ls -la"]).saying("Let me see."),
        Reply::text("Done."),
    ]))
}

#[test]
fn each_api_replays_with_its_judge_and_a_second_recording_is_the_same_file() {
    for api in ["anthropic", "openai-responses", "openai-chat"] {
        let work =
            in_turn([Reply::shells(["pwd", "ls -la"]).saying("Let me see."), Reply::text("Done.")]);
        let provider =
            Provider::answering(move |request| match request.text().contains("It is polite") {
                true => Reply::output(json!({ "reason": "It is.", "verdict": "pass" })),
                false => work(request),
            });
        let case = json!({ "id": "a", "prompt": "Look", "checks": [{ "judge": "It is polite" }] });
        let world = project(&provider, "own", &[], &[case]);
        let model = format!(
            "{{ api: {api}, name: m, base_url: '{}', key_env: OPENAI_API_KEY }}",
            provider.url()
        );
        world.settings("{ kind: builtin, model: m }", &format!("models: {{ m: {model} }}"));
        world.eval(&["--record"]).exits(0);
        assert_has(&format!("{:?}", provider.requests()[0].headers), Provider::KEY);
        let first = world.untimed_tape();
        world.eval(&["--record"]).exits(0);
        assert_eq!(world.untimed_tape(), first);
        drop(provider);

        let other = world.elsewhere();
        let ran = other.eval(&["--replay"]).exits(0);
        assert_eq!(ran.json["tapes"]["model_calls_saved"], 3, "{api}");
        // A judge that is gone leaves a reply over, which is no fault of the tape's.
        other.edit(
            ".tackroom/evals/suite.jsonl",
            r#"{"judge":"It is polite"}"#,
            r#"{"includes":["Done"]}"#,
        );
        other.eval(&["--replay"]).exits(0);
    }
}

#[test]
fn a_replay_is_labelled_costs_nothing_and_is_no_sample() {
    let world = one_case(&looks_and_answers(), "own");
    assert_eq!(world.eval(&["--replay"]).exits(3).first_reason(), "it has no tape");
    let provider = looks_and_answers();
    let world = one_case(&provider, "own");
    let spent = world.eval(&["--record"]).exits(0).json["cost_usd"].clone();
    let ran = world.eval(&["--replay"]).exits(0);
    assert_eq!(provider.requests().len(), 2);
    let counts = ["agent_runs", "live_model_calls", "cost_usd"].map(|key| ran.json[key].as_f64());
    assert_eq!(counts, [Some(0.0); 3]);
    assert_eq!((ran.cases("replayed"), ran.cases("trials")), (json!([true]), json!([0])));
    assert_eq!(ran.json["tapes"]["usd_saved"], spent);
    let run = ran.json["cases"][0]["run"].as_str().unwrap();
    assert_has(
        &world.say(&["runs", "show", run, "--trace"]).stdout,
        &format!("replayed from {TAPE}"),
    );
    for sampling in ["--trials=2", "--save-baseline", "--against=HEAD", "--record"] {
        world.eval(&["--replay", sampling]).exits(2);
    }
}

#[test]
fn a_tape_as_windows_saves_it_replays_and_a_damaged_one_is_stale() {
    let provider = looks_and_answers();
    let world = one_case(&provider, "own");
    world.eval(&["--record"]).exits(0);
    let tape = world.repo.read(TAPE);
    world.repo.write(TAPE, &format!("\u{feff}{}", tape.replace('\n', "\r\n\r\n")));
    world.eval(&["--replay"]).exits(0);
    let last_call = tape.rfind("{\"call\"").unwrap();
    for (text, cause) in [
        (tape[..last_call].to_owned(), "is cut short"),
        (tape.replacen("{\"call\"", "<<<<<<< HEAD\n{\"call\"", 1), "is damaged at"),
        (tape.replacen("\"tape\":1", "\"tape\":2", 1), "has format 2"),
        (String::new(), "is damaged at"),
    ] {
        world.repo.write(TAPE, &text);
        assert_has(world.eval(&["--replay"]).exits(3).first_reason(), cause);
    }
}

#[test]
fn a_reply_that_holds_a_secret_is_not_taped() {
    let provider = Provider::answering(|_| Reply::text(format!("Done, with {}.", Provider::KEY)));
    let world = one_case(&provider, "own");
    let ran = world.eval(&["--record"]).exits(3);
    assert_has(ran.json["tapes"]["unrecorded"]["a"].as_str().unwrap(), "holds a secret");
    assert!(!world.repo.path().join(TAPE).exists());
}

#[test]
fn an_outage_is_no_part_of_a_tape() {
    let provider = Provider::scripted([
        Reply::shell("pwd"),
        Reply::error(429).retry_after(1),
        Reply::text("Done."),
    ]);
    let world = one_case(&provider, "own");
    world.eval(&["--record"]).exits(0);
    assert_eq!(world.eval(&["--replay"]).exits(0).json["tapes"]["model_calls_saved"], 2);
}

#[test]
fn the_tape_is_of_a_trial_that_ended_as_its_case_did() {
    let provider = Provider::scripted(["Done.", "No.", "Done."].map(Reply::text));
    let world = one_case(&provider, "own");
    world.eval(&["--record", "--trials", "3"]).exits(1);
    assert_eq!(world.eval(&["--replay"]).exits(1).cases("verdict"), json!(["fail"]));
}

#[test]
#[ignore = "needs python3"]
fn a_command_is_recorded_if_it_calls_the_base_url_that_it_is_given() {
    const AGENT: &str = "import json, os, sys, urllib.request as u
body = json.dumps({'model': 'm', 'messages': [{'role': 'user', 'content': sys.stdin.read()}]}).encode()
key = {'Authorization': 'Bearer ' + os.environ['OPENAI_API_KEY']}
reply = u.urlopen(u.Request(os.environ['OPENAI_BASE_URL'] + '/chat/completions', body, key))
print(json.load(reply)['choices'][0]['message']['content'])
";
    let provider = Provider::answering(|_| Reply::text("Done."));
    let mut world = one_case(&provider, "{ kind: command, run: echo Done }");
    let ran = world.eval(&["--record"]).exits(3);
    assert_has(ran.json["tapes"]["unrecorded"]["a"].as_str().unwrap(), "OPENAI_BASE_URL");

    world.set("OPENAI_BASE_URL", format!("{}/v1", provider.url()));
    world.repo.write(".agents/agent.py", AGENT);
    world.settings("{ kind: command, run: python3 .agents/agent.py }", "");
    world.eval(&["--record"]).exits(0);
    drop(provider);
    world.elsewhere().eval(&["--replay"]).exits(0);
}

/// What a login would ask of other hosts ends at the provider.
fn logged_in(provider: &Provider, agent: &str, file: &str, login: &serde_json::Value) -> World {
    let mut world = one_case(provider, agent);
    world.environment =
        world.environment.clone().without("ANTHROPIC_API_KEY").without("OPENAI_API_KEY");
    world.set("HTTPS_PROXY", provider.url());
    let file = world.scratch.home().join(file);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, login.to_string()).unwrap();
    world
}

fn records_and_replays_without_the_login(
    provider: &Provider,
    world: &World,
    token: &str,
    said: &str,
) {
    assert_has(&world.say(&["doctor"]).stdout, said);
    world.eval(&["--record"]).exits(0);
    let sent = |request: &Received| request.headers["authorization"] == format!("Bearer {token}");
    assert!(provider.requests().iter().all(sent) && !world.repo.read(TAPE).contains(token));
    let ran = world.elsewhere().eval(&["--replay"]);
    assert_eq!(ran.cases("verdict"), json!(["pass"]), "{}", ran.first_reason());
}

#[test]
#[ignore = "needs claude"]
fn a_claude_subscription_records_and_a_cloud_says_that_it_cannot() {
    let (provider, token) = (looks_and_answers(), "a-subscribers-token");
    let login = json!({ "claudeAiOauth": {
        "accessToken": token, "refreshToken": "r", "expiresAt": 4_000_000_000_000_u64,
        "scopes": ["user:inference"], "subscriptionType": "max",
    }});
    let mut world = logged_in(&provider, "claude", ".claude/.credentials.json", &login);
    let account =
        json!({ "oauthAccount": { "emailAddress": "someone@example.test", "accountUuid": "u" } });
    std::fs::write(world.scratch.home().join(".claude/.claude.json"), account.to_string()).unwrap();
    records_and_replays_without_the_login(
        &provider,
        &world,
        token,
        "can be recorded with your subscription",
    );

    world.set("CLAUDE_CODE_USE_BEDROCK", "1");
    assert_has(&world.say(&["doctor"]).stdout, "cannot be recorded while CLAUDE_CODE_USE_BEDROCK");
    assert_has(world.eval(&["--record"]).exits(3).first_reason(), "CLAUDE_CODE_USE_BEDROCK");
    world.eval(&["--replay"]).exits(0);
}

#[test]
#[ignore = "needs codex"]
fn a_chatgpt_login_records() {
    // An unsigned token that says {"email":"someone@example.test"}.
    let id_token = "e30.eyJlbWFpbCI6InNvbWVvbmVAZXhhbXBsZS50ZXN0In0.c2ln";
    let (provider, token) = (looks_and_answers(), "a-subscribers-token");
    let tokens = json!({ "id_token": id_token, "access_token": token, "refresh_token": "r", "account_id": "a" });
    let login =
        json!({ "auth_mode": "chatgpt", "tokens": tokens, "last_refresh": jiff::Timestamp::now() });
    let world = logged_in(&provider, "plain", ".codex/auth.json", &login);
    let config = world.scratch.home().join(".codex/config.toml");
    std::fs::write(&config, "").unwrap();
    assert_has(&world.say(&["doctor"]).stdout, "can be recorded with your ChatGPT login");
    let url = provider.url();
    let local = format!(
        "openai_base_url = '{url}/v1'\nchatgpt_base_url = '{url}'\nanalytics.enabled = false\n"
    );
    std::fs::write(config, local).unwrap();
    records_and_replays_without_the_login(&provider, &world, token, "can be recorded");
}

#[test]
#[ignore = "needs claude and codex"]
fn a_commands_two_streams_keep_their_order() {
    let script = "for n in 1 2 3 4 5 6 7 8; do printf o$n; printf e$n >&2; done; bash -c 'echo hidden >&2' 2>/dev/null";
    for agent in ["own", "claude", "plain"] {
        let provider = Provider::answering(in_turn([Reply::shell(script), Reply::text("Done.")]));
        one_case(&provider, agent).eval(&["--record"]).exits(0);
        let seen = provider.requests()[1].text();
        assert_has(&seen, "o1e1o2e2o3e3o4e4o5e5o6e6o7e7o8e8");
        assert!(!seen.contains("e8hidden"));
    }
}

#[test]
fn the_agents_own_commits_and_a_masked_diff_before_a_judge_are_no_noise() {
    let commit = "od -An -N8 -tx8 /dev/urandom | sed s/^/built/ > out; git add out; git commit -qm Add; git log --oneline; git log -1";
    let work = in_turn([Reply::shell(commit), Reply::text("Done.")]);
    let provider =
        Provider::answering(move |request| match request.text().contains("It is built") {
            true => Reply::output(json!({ "reason": "It is.", "verdict": "pass" })),
            false => work(request),
        });
    let case = json!({ "id": "a", "prompt": "Build", "checks": [{ "judge": "It is built" }] });
    let world = project(&provider, "own", &[], &[case]);
    world.settings("own", r"masks: ['built \w+']");
    world.eval(&["--record"]).exits(0);
    let ran = world.eval(&["--replay"]);
    assert_eq!(ran.cases("verdict"), json!(["pass"]), "{}", ran.first_reason());
}

#[test]
fn a_trial_that_ran_out_of_time_fails_on_its_tape_too() {
    let provider = Provider::answering(in_turn([Reply::shell("pwd"), Reply::stall()]));
    let world =
        project(&provider, "own", &[], &[json!({ "id": "a", "prompt": "Look", "max_seconds": 3 })]);
    world.eval(&["--record"]).exits(1);
    assert_has(world.eval(&["--replay"]).exits(1).first_reason(), "max_seconds");
    world.cases(&[json!({ "id": "a", "prompt": "Look", "max_seconds": 300 })]);
    assert_has(world.eval(&["--replay"]).exits(3).first_reason(), "goes on where the tape ends");
}
