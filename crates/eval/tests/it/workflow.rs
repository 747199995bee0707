//! The GitHub Actions workflow: its form, and what its scripts do.

use std::process::Command;

use serde_json::{Value, json};
use tackroom_core::{Source, yaml};
use tackroom_eval::workflow::{self, Options, Pinned};
use tackroom_testkit::{Repo, Scratch};

fn options() -> Options {
    let pinned = |name: &str| Pinned { npm_package: name.to_owned(), version: "1.2.3".to_owned() };
    Options {
        agents: vec![pinned("@anthropic-ai/claude-code"), pinned("@openai/codex")],
        key_variables: vec!["ANTHROPIC_API_KEY".to_owned(), "CODEX_API_KEY".to_owned()],
        harness_globs: ["**/AGENTS.md", "./it's: \"odd\"/", "docs/{a,b}.md"].map(Into::into).into(),
        tackroom_version: "0.1.0".to_owned(),
    }
}

fn parsed() -> Value {
    yaml::parse(&Source::new("workflow.yml", &workflow::github(&options()))).unwrap()
}

fn steps() -> Vec<Value> {
    parsed()["jobs"]["eval"]["steps"].as_array().unwrap().clone()
}

/// Runs a step's script as GitHub would, with a `tackroom` that fails and reports its arguments.
fn run(scratch: &Scratch, name: &str, variables: &[(&str, &str)]) -> bool {
    const STUB: &str = r#"tackroom() { echo "$*" > "${@: -1}"; return 1; }"#;
    let step = steps().into_iter().find(|step| step["name"] == name).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", &format!("{STUB}\n{}", step["run"].as_str().unwrap())]);
    bash.current_dir(scratch.path().join("repo")).env_clear().envs(scratch.environment().iter());
    for name in ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
        bash.env(name, scratch.path().join(name));
    }
    for name in ["PULL_REQUEST_MAX_USD", "NIGHTLY_MAX_USD"] {
        bash.env(name, parsed()["env"][name].to_string());
    }
    bash.env("TACKROOM_HOME", scratch.state()).envs(variables.iter().copied());
    bash.output().unwrap().status.success()
}

fn take_summary(scratch: &Scratch) -> String {
    let file = scratch.path().join("GITHUB_STEP_SUMMARY");
    let summary = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(file).unwrap();
    summary
}

#[test]
fn it_watches_the_harness_and_pins_the_agents() {
    let odd = "it's: \"odd\"";
    let paths =
        ["**/AGENTS.md", "**/AGENTS.md/**", odd, &format!("{odd}/**"), "docs/**", workflow::PATH];
    assert_eq!(parsed()["on"]["pull_request"]["paths"], json!(paths));
    let packages = "@anthropic-ai/claude-code@1.2.3 @openai/codex@1.2.3";
    assert_eq!(parsed()["env"]["AGENT_PACKAGES"], packages);
}

#[test]
fn no_script_holds_an_expression_and_only_the_eval_gets_keys() {
    assert_eq!(parsed()["permissions"], json!({ "contents": "read" }));
    for step in steps() {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
        assert_eq!(step.to_string().contains("${{ secrets."), step["name"] == "Run the cases");
    }
}

#[test]
#[ignore = "needs bash"]
fn a_job_that_lacks_something_fails_and_says_what() {
    let scratch = Scratch::new();
    Repo::new(&scratch, &[("a", "")]);
    let check = |missing, event, url| {
        let all =
            [("MISSING_SECRETS", missing), ("GITHUB_EVENT_NAME", event), ("TACKROOM_GIT_URL", url)];
        run(&scratch, "Check the settings", &all)
    };
    for (missing, url, said) in [("A_KEY ", "url", "A_KEY"), ("", "", "TACKROOM_GIT_URL")] {
        assert!(!check(missing, "schedule", url));
        assert!(take_summary(&scratch).contains(said));
    }
    assert!(check("", "schedule", "url") && check("A_KEY ", "pull_request", "url"));
}

#[test]
#[ignore = "needs bash"]
fn a_failing_eval_fails_the_job_and_still_has_its_summary() {
    let scratch = Scratch::new();
    let repo = Repo::new(&scratch, &[("a", "")]);
    let base = repo.git(&["rev-parse", "--short", "HEAD"]);
    repo.write("a", "changed");
    repo.commit();
    assert!(run(&scratch, "Show the report", &[]));
    assert!(take_summary(&scratch).contains("no report"));
    let changed =
        format!("eval --tag smoke --changed --against {} --max-cost 10 --junit", base.trim());
    for (event, missing, command) in [
        ("pull_request", "", changed.as_str()),
        ("pull_request", "A_KEY ", "A_KEY \neval --tag smoke --replay --junit"),
        ("schedule", "", "eval --max-cost 50 --junit"),
    ] {
        let variables = [("GITHUB_EVENT_NAME", event), ("MISSING_SECRETS", missing)];
        assert!(!run(&scratch, "Run the cases", &variables));
        assert!(run(&scratch, "Show the report", &[]));
        let summary = take_summary(&scratch);
        assert!(summary.contains(command), "{summary}");
        assert!(summary.contains("/reports/report.html --markdown"), "{summary}");
    }
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_it() {
    let scratch = Scratch::new();
    let complaints = |text: String| {
        let file = scratch.path().join("workflow.yml");
        std::fs::write(&file, text).unwrap();
        let mut lint = Command::new("actionlint");
        let output =
            lint.arg(file).env_clear().envs(scratch.environment().iter()).output().unwrap();
        (!output.status.success()).then(|| String::from_utf8(output.stdout).unwrap())
    };
    let bare =
        Options { agents: vec![], key_variables: vec![], harness_globs: vec![], ..options() };
    assert_eq!(complaints(workflow::github(&options())), None);
    assert_eq!(complaints(workflow::github(&bare)), None);
    assert!(complaints(workflow::github(&bare).replace("fetch-depth", "depth")).is_some());
}
