//! What a command finds in its environment.

use crate::stage::{Stage, fails, succeeds, write};

#[tokio::test]
async fn keys_are_withheld_from_commands_and_tracker_tokens_from_agents_too() {
    let mut stage = Stage::new();
    let secrets = ["ANTHROPIC_NEW_KEY", "GH_TOKEN", "MY_MODEL", "NPM_TOKEN", "OPENAI_API_KEY"];
    for name in secrets.into_iter().chain(["CLAUDE_CODE_MAX_OUTPUT_TOKENS"]) {
        stage.set(name, name);
    }
    stage.set("SSH_KEY", stage.scratch.home());
    let host = stage.host().withholding(["MY_MODEL".to_owned()]);
    assert_eq!(host.secrets(), secrets);

    let shell = stage.scratch.shell_on(&host, &stage.workspace);
    let script = format!("echo ${}", secrets.join(" $"));
    assert_eq!(succeeds(shell.script(&script)).await, "NPM_TOKEN");
    assert_eq!(
        succeeds(shell.script(&script).with_keys().env_remove("NPM_TOKEN")).await,
        "ANTHROPIC_NEW_KEY MY_MODEL OPENAI_API_KEY"
    );
}

#[tokio::test]
async fn what_logs_in_to_the_store_is_withheld_and_the_projects_own_login_is_not() {
    let variables = [
        ("APP_URL", "postgres://me:top%2Fsecret@localhost/app"),
        ("DB_PASSWORD", "top/secret"),
        ("PGHOST", "localhost"),
        ("PGPASSFILE", "/keys/pgpass"),
        ("PGPASSWORD", "from-the-environment"),
        ("PGSSLKEY", "/keys/client"),
    ];
    for (store, passed_on) in [
        ("", "APP_URL DB_PASSWORD PGHOST PGPASSFILE PGPASSWORD PGSSLKEY"),
        ("postgres://me@db/t", "APP_URL DB_PASSWORD PGHOST"),
        ("postgres://me:@db/t?sslkey=/own", "APP_URL DB_PASSWORD PGHOST PGSSLKEY"),
        ("postgres://me:top%2fsecret@db/t", "PGHOST PGPASSFILE PGPASSWORD"),
        ("postgres://db/t?password=from-the-environment", "APP_URL DB_PASSWORD PGHOST PGPASSFILE"),
    ] {
        let mut stage = Stage::new();
        stage.set("TACKROOM_DB", store);
        variables.iter().for_each(|(name, value)| stage.set(name, value));
        let names = variables.map(|(name, _)| format!("${{{name}:+{name}}}")).join(" ");
        let agent = stage.shell().script(&format!("echo {names}")).with_keys();
        assert_eq!(succeeds(agent).await, passed_on, "{store}");
    }

    let mut stage = Stage::new();
    stage.set("TACKROOM_DB", "postgres://me:top%2Fsecret@db/t");
    assert!(stage.host().secrets().contains(&"top/secret".to_owned()));
}

#[tokio::test]
async fn a_command_has_the_runs_folders_and_none_of_a_git_hooks_variables() {
    let mut stage = Stage::new();
    for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "PWD"] {
        stage.set(name, stage.checkout.clone());
    }
    let shell = stage.shell();
    let seen = succeeds(shell.program("env")).await;
    assert!(seen.contains(&format!("\nPWD={}\n", stage.workspace.display())), "{seen}");
    assert!(seen.contains(&format!("\nTMPDIR={}", shell.tmp().display())), "{seen}");
    assert!(!seen.contains("GIT_DIR") && !seen.contains("GIT_INDEX") && !seen.contains("GIT_WORK"));
}

#[tokio::test]
async fn paths_into_the_checkout_lead_to_the_workspace_even_through_a_link() {
    let mut stage = Stage::new();
    let (jest, deleted) = ("node_modules/.bin/jest", "node_modules/.bin/deleted");
    write(&stage.checkout, &[(jest, "#!/bin/sh\necho checkout"), (deleted, "#!/bin/sh")]);
    write(&stage.workspace, &[(jest, "#!/bin/sh\necho workspace")]);
    let link = stage.scratch.home().join("project");
    std::os::unix::fs::symlink(&stage.checkout, &link).unwrap();
    stage.put_on_path(&link.join("node_modules/.bin"));
    stage.set("NODE_PATH", format!("/opt/lib:{}/lib", stage.checkout.display()));

    let shell = stage.shell();
    assert_eq!(succeeds(shell.script("sh \"$(command -v jest)\"")).await, "workspace");
    fails(shell.script("command -v deleted")).await;
    let expected = format!("/opt/lib:{}/lib", stage.workspace.display());
    assert_eq!(succeeds(shell.script("echo \"$NODE_PATH\"")).await, expected);
}

#[tokio::test]
async fn a_cargo_target_folder_is_never_shared_with_the_checkout() {
    const MANIFEST: &str = "[package]\nname = 'app'\nedition = '2021'\n[workspace]\n";
    for by_file in [false, true] {
        let mut stage = Stage::new();
        let shared = stage.scratch.path().join("target");
        if by_file {
            let configuration = format!("[build]\ntarget-dir = {shared:?}");
            write(&stage.scratch.home(), &[(".cargo/config.toml", &configuration)]);
        } else {
            stage.set("CARGO_TARGET_DIR", &shared);
        }
        // The workspace's files are older than the checkout's build, which cargo takes as fresh.
        for (tree, name) in [(&stage.workspace, "workspace"), (&stage.checkout, "checkout")] {
            let main = format!("fn main() {{ print!(\"{name}\") }}");
            write(tree, &[("Cargo.toml", MANIFEST), ("src/main.rs", &main)]);
        }
        assert_eq!(succeeds(stage.by_user("cargo run -q")).await, "checkout");
        assert_eq!(succeeds(stage.shell().script("cargo run -q")).await, "workspace");
    }
}

#[tokio::test]
async fn a_moved_shell_is_the_one_that_would_be_made_there() {
    let mut stage = Stage::new();
    stage.put_on_path(&stage.checkout.join("bin"));
    let first = stage.shell().with_var("ONCE", "1").read_only();
    stage.workspace = stage.scratch.state().join("worktrees/other");
    write(&stage.workspace, &[(".cargo/config.toml", "build.target-dir = '/shared'")]);
    let made = stage.shell();
    let moved = first.moved_to(&stage.workspace, made.tmp().parent().unwrap()).unwrap();
    assert!(moved.environment().iter().eq(made.environment().iter()));
    assert_eq!(moved.writable(), made.writable());
    fails(moved.script(r#"echo > "$0/file""#).arg(first.dir())).await;
}
