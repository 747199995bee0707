//! What must not go to a cluster, and workers that cannot do what they are sent.

use serde_json::json;
use tackroom_testkit::{POSTGRES_PASSWORD, Postgres, Temporal};

use super::Fleet;
use crate::world::assert_has;

fn one_case() -> Fleet {
    let fleet =
        Fleet::with_cases(&[json!({ "id": "a", "prompt": "echo ok", "must_include": ["ok"] })]);
    fleet.world.repo.write(".tackroom/flows/f.yaml", "steps: [{ id: a, prompt: 'touch a' }]");
    fleet
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn what_would_go_otherwise_on_a_worker_is_refused_before_anything_is_sent() {
    let mut fleet = one_case();
    let refused = |fleet: &Fleet, args: &[&str], why: &str| {
        assert_has(&fleet.ask(args).exits(2).stderr, why);
        assert_eq!(fleet.refs(), "refs/heads/main");
    };
    let (repo, run) = (&fleet.world.repo, ["run", "f", "x"]);
    refused(&fleet, &["run", "f", "x", "--record"], "cannot be used with");
    refused(&fleet, &["eval", "--remote", "nowhere"], "no git remote `nowhere`");
    assert_has(&fleet.world.ask(&["eval", "--queue", "q"]).exits(2).stderr, "--cluster");
    assert_has(&fleet.ask(&["eval", "--namespace", "none"]).exits(3).stderr, "namespace `none`");

    let outside = fleet.world.note_path("suite.yaml");
    std::fs::write(&outside, "[{ id: b, prompt: Go, must_include: [x] }]").unwrap();
    refused(&fleet, &["eval", outside.to_str().unwrap()], "is outside the repository");

    // Beside a suite, as a fixture, in the harness, or taken along as uncommitted work.
    const SECRET: &str = "DB_PASSWORD=kept-from-git\n";
    repo.write("root.yaml", "[{ id: b, prompt: Go, must_include: [x] }]");
    repo.write("in/suite.yaml", "[{ id: c, prompt: Go, files: [data], must_include: [x] }]");
    for (file, args) in [
        (".env", &["eval", "root.yaml"][..]),
        ("data/.env", &["eval", "in/suite.yaml"]),
        (".claude/.env", &["eval"]),
        (".tackroom/.env", &run),
        (".env", &["run", "f", "x", "--dirty"]),
    ] {
        repo.write(file, SECRET);
        refused(&fleet, args, &format!("{file} holds a secret"));
        repo.sh(&format!("rm {file}"));
    }
    repo.sh(&format!("ln -s {} .tackroom/link", outside.display()));
    refused(&fleet, &["eval"], ".tackroom/link leads out of the repository");
    repo.sh("rm .tackroom/link");

    repo.write(".gitignore", ".env\n");
    repo.write(".tackroom/local/.env", "whatever it holds");
    refused(&fleet, &["eval"], "git ignores .tackroom/local/.env");
    refused(&fleet, &run, "git ignores .tackroom/local/.env");
    repo.sh("mv .tackroom/local/.env .env");
    fleet.world.configure("copy: [.env]");
    refused(&fleet, &run, "`copy` names .env");

    fleet.world.configure("");
    repo.write(".gitattributes", "root.yaml filter=seal\n");
    repo.commit();
    repo.sh("git config filter.seal.clean cat; git config filter.seal.smudge tee");
    repo.git(&["config", "filter.seal.required", "true"]);
    refused(&fleet, &["eval", "root.yaml"], "root.yaml would be pushed without the filter");
    repo.write(".gitattributes", "*.bin filter=lfs -text\n");
    repo.commit();
    refused(&fleet, &run, "Git LFS");
    repo.sh("git init -q inner && git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m a");
    repo.sh("git add inner 2> /dev/null");
    repo.commit();
    refused(&fleet, &run, "the submodule inner");
    assert_eq!(fleet.world.ask(&["runs"]).json, json!([]));

    fleet.world.environment = fleet.world.environment.clone().without("TACKROOM_DB");
    refused(&fleet, &["eval"], "set TACKROOM_DB");
    refused(&fleet, &["worker"], "set TACKROOM_DB");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn no_worker_is_a_notice_and_one_with_another_database_or_version_an_error() {
    let fleet = one_case();
    let client = fleet.start(&["eval"]);
    client.wait_to_say("No worker is at work on this");
    let mut astray = fleet.worker_command("astray", &[]);
    let _worker = fleet.hire(astray.env("TACKROOM_DB", Postgres::new_database()));
    assert_has(&client.end().exits(3).stderr, "worker astray has no job");
    fleet.ask(&["run", "f", "x"]).errs("TACKROOM_DB must name the same database");
    assert_eq!(fleet.refs(), "refs/heads/main");

    let call = json!({ "job": "j", "version": "0.0.1", "patience_seconds": 30 }).to_string();
    let execute = ["workflow", "execute", "--type", "tackroom", "-t", &fleet.queue, "-i", &call];
    assert_has(&Temporal::shared().ask(&execute).unwrap_err(), "but the job is from 0.0.1");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn an_agent_or_a_key_that_only_the_client_has_is_an_error_that_names_the_worker() {
    let mut fleet = one_case();
    let _worker = fleet.worker("bare");
    fleet.world.set("ANTHROPIC_API_KEY", "only-the-client-has-this");
    // Should the worker call a model after all, it finds none.
    let model =
        "{ api: anthropic, name: m, base_url: 'http://127.0.0.1:1', key_env: ANTHROPIC_API_KEY }";
    fleet
        .world
        .configure(&format!("agent: {{ kind: builtin, model: m }}\nmodels: {{ m: {model} }}"));
    let ran = fleet.ask(&["eval"]).exits(3);
    assert_has(ran.first_reason(), "ANTHROPIC_API_KEY");
    assert_has(ran.first_reason(), "on worker bare");

    fleet.world.configure("agent: { kind: command, run: no-such-agent }");
    assert_has(&fleet.ask(&["run", "f", "x"]).errs("no-such-agent").stderr, "on worker bare");
}

#[test]
#[ignore = "needs Temporal and Postgres"]
fn no_key_password_or_task_is_in_a_history_not_even_in_a_failure() {
    const SECRETS: [&str; 3] =
        ["key-in-the-environment", "password-of-the-remote", "words of the task"];
    let mut fleet = one_case();
    fleet.world.set("ANTHROPIC_API_KEY", SECRETS[0]);
    let worker = fleet.worker("w");
    fleet.ask(&["eval"]).exits(0);
    fleet.ask(&["run", "f", SECRETS[2]]).done();

    // What stands for ssh runs git on this machine for the client, and fails for the worker.
    let ssh = "GIT_SSH_COMMAND";
    fleet.world.set(ssh, "run() { for last; do :; done; eval \"git ${last#git-}\"; }; run");
    fleet.world.set("GIT_SSH_VARIANT", "simple");
    let url = format!("ssh://me:{}@127.0.0.1{}", SECRETS[1], fleet.remote.path().display());
    fleet.world.repo.git(&["remote", "set-url", "origin", &url]);
    worker.kill();
    let _worker = fleet.hire(fleet.worker_command("cut-off", &[]).env(ssh, "false"));
    let failed = fleet.ask(&["eval"]).exits(3);
    assert_has(&failed.stderr, "from ssh://me@127.0.0.1/");
    assert_has(&failed.stderr, "on worker cut-off: `git ls-remote` failed");

    let mut histories = Vec::new();
    crate::world::wait_until("three workflows", || {
        histories = fleet.histories();
        histories.len() == 3
    });
    let all = histories.concat();
    assert_has(&all, "patience_seconds");
    assert_has(&all, "`git ls-remote` failed");
    for secret in SECRETS.into_iter().chain([POSTGRES_PASSWORD]) {
        assert!(!all.contains(secret) && !failed.stderr.contains(secret), "{secret}");
    }
}
