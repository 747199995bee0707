//! What `init` finds in a repository, and what it writes.

use serde_json::{Value, json};
use tackroom_core::{Schema, Source, yaml};

use super::samples::only_programs;
use crate::world::{World, assert_has};

type Files<'a> = &'a [(&'a str, &'a str)];

const TESTED: &str = r#"{ "scripts": { "test": "jest" }, "devDependencies": { "jest": "*" } }"#;
const PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): pass");
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest");

fn world(files: Files<'_>) -> World {
    let mut world = World::new(files);
    only_programs(&mut world, &["git"], &[]);
    world
}

#[test]
fn it_finds_the_commands_and_what_it_writes_is_valid() {
    let pip = "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt";
    let projects: [(Files<'_>, &str, Option<&str>); 17] = [
        (
            &[("Cargo.toml", ""), ("Cargo.lock", "")],
            "cargo test --workspace",
            Some("cargo fetch --locked"),
        ),
        (&[("package.json", TESTED), ("package-lock.json", "")], "npm test", Some("npm ci")),
        (&[("package.json", TESTED)], "npm test", Some("npm install --no-package-lock")),
        (
            &[
                ("package.json", "{}"),
                ("pnpm-workspace.yaml", ""),
                ("pnpm-lock.yaml", ""),
                ("a/package.json", TESTED),
            ],
            "pnpm -r test",
            Some("pnpm install --frozen-lockfile"),
        ),
        (&[PYTEST], "python3 -m pytest", None),
        (&[UNITTEST], "python3 -m unittest discover -s tests", None),
        (&[UNITTEST, ("tests/__init__.py", "")], "python3 -m unittest", None),
        (&[PYTEST, ("src/a/__init__.py", "")], "PYTHONPATH=src python3 -m pytest", None),
        (
            &[PYTEST, ("pyproject.toml", ""), ("uv.lock", "")],
            "uv run --no-sync python -m pytest",
            Some("uv sync --locked --all-extras"),
        ),
        (&[PYTEST, ("requirements.txt", "pytest")], ".venv/bin/python -m pytest", Some(pip)),
        (&[("pyproject.toml", ""), ("a.py", "")], "python3 -m pytest", None),
        (&[("pytest.ini", "")], "python3 -m pytest", None),
        (&[("go.mod", ""), ("go.sum", "")], "go test ./...", Some("go mod download")),
        (&[("pom.xml", "")], "mvn -B test", None),
        (&[("Makefile", "test: all\n"), ("setup.py", "")], "make test", None),
        (
            &[("Cargo.toml", ""), ("requirements.txt", ""), ("doc/conf.py", "")],
            "cargo test --workspace",
            None,
        ),
        (
            &[("Cargo.toml", ""), ("go.mod", ""), ("pyproject.toml", ""), PYTEST],
            "cargo test --workspace && python3 -m pytest && go test ./...",
            None,
        ),
    ];
    for (files, test, setup) in projects {
        let world = world(files);
        let found = world.ask(&["init"]).exits(0).json;
        assert_eq!((&found["test"], &found["setup"]), (&json!(test), &json!(setup)), "{files:?}");
        let flows = world.ask(&["validate"]).exits(0).json;
        assert_eq!(flows["flows"], json!(["feature", "fix", "smoke", "task"]), "{files:?}");
    }
}

#[test]
fn no_test_command_is_an_error_until_there_is_one() {
    let npm_default = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let world = world(&[("package.json", npm_default)]);
    assert_has(&world.say(&["init"]).exits(2).stdout, "no test command was found");
    for command in [&["validate"][..], &["run", "fix"], &["run", "smoke"], &["run", "task", "Go"]] {
        assert_has(&world.say(command).exits(2).stderr, "set `test`");
    }
    let path = ".tackroom/tackroom.yaml";
    world.repo.write(path, &world.repo.read(path).replace("# test:", "test:"));
    world.say(&["validate"]).exits(0);
}

#[test]
fn it_never_overwrites() {
    let world = world(&[("go.mod", ""), (".tackroom/flows/fix.yaml", "mine")]);
    assert_eq!(world.ask(&["init"]).exits(0).json["kept"], json!([".tackroom/flows/fix.yaml"]));
    assert_eq!(world.repo.read(".tackroom/flows/fix.yaml"), "mine");
    world.repo.commit();
    let again = world.ask(&["init", "--test", "other"]).exits(0).json;
    assert_eq!([&again["written"], &again["test"]], [&json!([]), &json!("go test ./...")]);
    assert_eq!(world.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn it_says_when_there_is_no_standards_file() {
    assert_has(&world(&[("go.mod", "")]).say(&["init"]).exits(0).stdout, "no standards file found");

    let world = world(&[("go.mod", ""), ("docs/Style.md", "- Be brief.")]);
    assert_has(&world.say(&["init", "--standards", "RULES.md"]).exits(2).stderr, "RULES.md");
    assert_eq!(world.ask(&["init"]).exits(0).json["standards"], "docs/Style.md");
    assert_has(&world.repo.read(".tackroom/tackroom.yaml"), "\n  - \"docs/Style.md\"");
}

#[test]
fn the_first_agent_that_it_finds_is_the_default() {
    let found = |stubs: &[&str], key: bool| -> (Value, String) {
        let mut world = World::new(&[("go.mod", "")]);
        only_programs(&mut world, &["git"], stubs);
        world.set("OPENAI_API_KEY", if key { "a-key-for-nothing" } else { "" });
        let agents = world.ask(&["init"]).exits(0).json["agents"].take();
        world.ask(&["validate"]).exits(0);
        let settings = world.repo.read(".tackroom/tackroom.yaml");
        (agents, settings.lines().find_map(|it| it.strip_prefix("agent: ")).unwrap().to_owned())
    };
    assert_eq!(found(&["codex", "claude"], false), (json!(["claude", "codex"]), "claude".into()));
    assert_eq!(found(&["codex"], true), (json!(["codex", "builtin on OpenAI"]), "codex".into()));
    assert_has(&found(&[], true).1, "kind: builtin");
    assert_eq!(found(&[], false).0, json!([]));
}

#[test]
fn tests_can_fail_is_on_only_where_the_command_is_known_to_run_those_tests() {
    for (arguments, is_on) in [(&["init"][..], true), (&["init", "--test", "sh e2e.sh"], false)] {
        let world = world(&[("go.mod", "")]);
        world.ask(arguments).exits(0);
        for flow in ["fix", "task"] {
            let flow = world.repo.read(&format!(".tackroom/flows/{flow}.yaml"));
            assert_eq!(flow.lines().any(|it| it.trim().starts_with("- tests_can_fail")), is_on);
        }
    }
}

#[test]
fn each_yaml_file_leads_an_editor_to_a_schema_that_fits_it() {
    let world = world(&[("go.mod", "")]);
    let written = world.ask(&["init", "--agent-rules"]).exits(0).json["written"].take();
    let paths = written.as_array().unwrap().iter().filter_map(Value::as_str);
    let paths = Vec::from_iter(paths.filter(|path| path.ends_with(".yaml")));
    assert_eq!(paths.len(), 9);
    for path in paths {
        let text = world.repo.read(path);
        let reference = text.lines().next().unwrap().split_once("$schema=").unwrap().1;
        let schema = world.repo.read(&format!("{}/{reference}", path.rsplit_once('/').unwrap().0));
        let schema = Schema::new(serde_json::from_str(&schema).unwrap()).unwrap();
        let mut file: Value = yaml::parse(&Source::new(path, &text)).unwrap();
        assert_eq!(schema.check(&file), Ok(()), "{path}");
        file["misspelt"] = json!(true);
        assert_has(&schema.check(&file).unwrap_err(), "misspelt");
    }
}

#[test]
fn older_schemas_are_replaced_and_are_no_part_of_the_harness() {
    let world = World::with_flow("steps: [{ id: a, run: 'true' }]", "");
    let hash = || {
        world.ask(&["run", "f", "--fresh"]).done();
        world.ask(&["runs", "export", "last"]).json[0]["harness"]["hash"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    world.ask(&["init"]).exits(0);
    let before = hash();
    world.repo.write(".tackroom/schemas/flow.schema.json", "{}");
    assert_eq!(hash(), before);
    assert_eq!(world.ask(&["init"]).exits(0).json["written"], json!([".tackroom/schemas"]));
}

const WORKFLOW: &str = ".github/workflows/tackroom.yml";

fn with_claude(files: Files<'_>) -> World {
    let mut world = World::new(files);
    only_programs(&mut world, &["git", "sh"], &["claude"]);
    world
}

#[test]
fn a_workflow_needs_no_test_command_and_says_what_it_does_need() {
    let world = with_claude(&[("AGENTS.md", "Note each change in CHANGELOG.md.")]);
    let said = world.say(&["init", "--ci"]).exits(0).stdout;
    for need in ["TACKROOM_GIT_URL", "the secret ANTHROPIC_API_KEY", "starter flows need a test"] {
        assert_has(&said, need);
    }
    assert_has(&world.repo.read(WORKFLOW), "claude-code@9.9.9");
    assert_has(&world.say(&["eval", "--tag", "smoke"]).exits(2).stderr, "there are no cases");

    let example = said.lines().skip_while(|line| !line.contains("- id:")).take(5);
    let example = Vec::from_iter(example).join("\n");
    world.repo.write(".tackroom/evals/rules.yaml", &example.replace("tags: [smoke]", ""));
    assert_has(&world.say(&["eval", "--tag", "smoke"]).exits(2).stderr, "add `tags: [smoke]`");
    world.repo.write(".tackroom/evals/rules.yaml", &example);
    assert_eq!(world.ask(&["init", "--ci"]).exits(0).json["ci"]["has_smoke_case"], true);
}

#[test]
fn a_workflow_gets_the_key_of_the_model_that_judges() {
    let world = with_claude(&[(".tackroom/tackroom.yaml", "model: openai/gpt-5.5")]);
    let secrets = world.ask(&["init", "--ci"]).exits(0).json["ci"]["secrets"].take();
    assert_eq!(secrets, json!(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]));
    assert_has(&world.repo.read(WORKFLOW), "OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}");
}

#[test]
fn the_chat_agent_talks_without_git_or_a_key_and_passes_its_scenarios() {
    let mut world = World::new(&[("README.md", "A shop.")]);
    only_programs(&mut world, &["git", "sh"], &[]);
    world.repo.sh("mv .git ../moved.git");
    let said = world.say(&["init", "--chat"]).exits(0).stdout;
    let sentences = said.split('"').skip(1).step_by(2).flat_map(|sentence| ["-m", sentence]);
    let talk = Vec::from_iter(["chat"].into_iter().chain(sentences));
    assert_has(&world.say(&talk).exits(0).stdout, "Its reference is R-1042.");
    assert_eq!(world.ask(&["init", "--chat"]).exits(0).json["written"], json!([]));

    // A workflow for it asks for no coding agent, and brings no flows that would be mistakes.
    world.repo.sh("mv ../moved.git .git");
    let ci = world.ask(&["init", "--ci"]).exits(0).json;
    assert_eq!(ci["written"], json!([WORKFLOW]));
    world.ask(&["init", "--agent-rules"]).exits(0);
    assert_eq!(ci["ci"], json!({ "secrets": [], "has_smoke_case": true }));
    assert_eq!(world.ask(&["validate"]).exits(0).json["warnings"], json!([]));
    assert_has(&world.say(&["eval", "--tag", "smoke"]).exits(0).stdout, "2 cases passed");
}

#[test]
fn the_chat_agent_is_added_beside_what_a_project_has() {
    const SETTINGS: &str = ".tackroom/tackroom.yaml";
    let world = with_claude(&[("go.mod", "")]);
    world.ask(&["init"]).exits(0);
    let ours = world.repo.read(SETTINGS) + "tools:\n    # Ours.\n    open_return: { run: echo }\n";
    world.repo.write(SETTINGS, &ours);
    world.repo.commit();
    assert_has(&world.say(&["init", "--chat"]).exits(2).stderr, "your own tool `open_return`");
    assert_eq!(world.repo.git(&["status", "--porcelain"]), "");

    world.repo.write(SETTINGS, &ours.replace("open_return", "ours"));
    world.repo.commit();
    let added = world.ask(&["init", "--chat"]).exits(0).json;
    assert_eq!([&added["extended"], &added["is_scripted"]], [&json!([SETTINGS]), &json!(false)]);
    assert_eq!(world.repo.git(&["diff", "--numstat"]), format!("1\t0\t{SETTINGS}"));
    let form = r#"{"start": "return_order", "fields": {"order": "7", "reason": "damaged"}}"#;
    assert_has(&world.say(&["chat", "-m", form, "-m", "/confirm"]).exits(0).stdout, "is R-7.");
}
