//! Whether a command can start, found out without running it.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tackroom_host::{Command, Shell};

use crate::Tests;
use crate::script::{Call, Script};

const FIND_PROGRAM: &str =
    r#"case $1 in */*) test -f "$1" && test -x "$1" ;; *) PATH=$2$PATH command -v "$1" ;; esac"#;
const FIND_MODULE: &str =
    "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else 9)";

/// Looks for the program that the test command starts with, and for the runner behind it.
///
/// A call may build or enable those after it, so only a row of known runners is followed further.
pub async fn tests_can_start(tests: &Tests, shell: &Shell) -> Result<(), String> {
    let Some(command) = &tests.command else {
        return Err("there is no test command: set `test` in .tackroom/tackroom.yaml".to_owned());
    };
    let script = Script::parse(command);
    let runners = script.required_calls().take_while(|call| is_runner(call)).count();
    for call in script.required_calls().take(runners.max(1)) {
        if let Some(what) = missing(call, shell).await? {
            return Err(format!(
                "the test command cannot start: {what} in the workspace. Install it, with `setup` \
                 if it belongs to the project, or mend `test`"
            ));
        }
    }
    Ok(())
}

/// Says what is missing, if `command` cannot do without the program that it starts with.
pub async fn lacks_program(command: &str, shell: &Shell) -> Result<Option<String>, String> {
    match Script::parse(command).needed_first() {
        Some(call) => missing_program(call, shell.dir(), "", shell).await,
        None => Ok(None),
    }
}

fn is_runner(call: &Call) -> bool {
    let tools = ["cargo", "go", "npm", "pnpm", "yarn"];
    python_module(call).is_some_and(|(_, module)| ["pytest", "unittest"].contains(&module))
        || tools.contains(&call.program()) && call.words.iter().any(|word| word == "test")
}

async fn missing(call: &Call, shell: &Shell) -> Result<Option<String>, String> {
    if let Some(what) = missing_program(call, shell.dir(), "", shell).await? {
        return Ok(Some(what));
    }
    if let Some((python, module)) = python_module(call) {
        let assignments = call.assignments.iter().map(String::as_str);
        let look = shell.program("env").args(assignments).args([python, "-c", FIND_MODULE, module]);
        let is_missing = run(look).await?.exit == tackroom_host::Exit::Code(9);
        return Ok(is_missing.then(|| format!("`{python}` has no module `{module}`")));
    }
    for folder in packages(call, shell).await? {
        let manifest = std::fs::read(folder.join("package.json")).unwrap_or_default();
        let scripts = &serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["scripts"];
        let test = scripts["test"].as_str().filter(|_| scripts["pretest"].is_null());
        let test = Script::parse(test.unwrap_or_default());
        let Some(runner) = test.required_calls().next() else { continue };
        let bins = folder.ancestors().map(|it| format!("{}/node_modules/.bin:", it.display()));
        if let Some(what) =
            missing_program(runner, &folder, &String::from_iter(bins), shell).await?
        {
            return Ok(Some(what));
        }
    }
    Ok(None)
}

/// `search` goes in front of PATH.
async fn missing_program(
    call: &Call,
    folder: &Path,
    search: &str,
    shell: &Shell,
) -> Result<Option<String>, String> {
    let Some(program) = call.words.first() else { return Ok(None) };
    let look = shell.program("sh").args(["-c", FIND_PROGRAM, "sh", program, search]);
    let found = run(look.current_dir(folder)).await?.exit.success();
    Ok((!found).then(|| format!("`{program}` is missing or not executable")))
}

/// The interpreter and the top-level module of a `python -m`, whose absence is only exit 1.
fn python_module(call: &Call) -> Option<(&str, &str)> {
    let (python, module) = match call.arguments().as_slice() {
        _ if call.assignments.iter().any(|it| it.contains(['$', '`', '~'])) => return None,
        ["-m", module, ..] if call.program().starts_with("python") => (&*call.words[0], *module),
        // Asking uv itself would make an environment where there is none.
        ["run", "--no-sync", "python", "-m", module, ..] if call.program() == "uv" => {
            (".venv/bin/python", *module)
        }
        _ => return None,
    };
    Some((python, module.split('.').next()?))
}

/// The folders whose `test` scripts a package manager is asked to run.
async fn packages(call: &Call, shell: &Shell) -> Result<Vec<PathBuf>, String> {
    let listing: &[&str] = match (call.program(), call.arguments().as_slice()) {
        ("npm" | "pnpm", ["test"] | ["run", "test"]) => return Ok(vec![shell.dir().to_owned()]),
        ("npm", ["test", "--workspaces", ..]) => &["exec", "--workspaces", "--call", "pwd"],
        ("pnpm", ["-r", "test"]) => &["-r", "list", "--depth=-1", "--parseable"],
        _ => return Ok(Vec::new()),
    };
    let listed = run(shell.program(&call.words[0]).args(listing)).await?.stdout;
    let root = shell.dir();
    Ok(listed.lines().map(PathBuf::from).filter(|it| it.starts_with(root) && it != root).collect())
}

async fn run(command: Command) -> Result<tackroom_host::Output, String> {
    command.output().await.map_err(|error| format!("cannot look for the program: {error}"))
}
