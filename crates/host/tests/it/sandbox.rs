//! What a confined command can and cannot do.

use std::fs;
use std::path::Path;

use tackroom_core::{Source, yaml};
use tackroom_host::{Environment, Sandbox, SandboxSpec, Shell};

use crate::stage::{Stage, fails, succeeds, write};

async fn can_write(shell: &Shell, path: &Path) -> bool {
    shell.script(r#"echo x >> "$0""#).arg(path).output().await.unwrap().exit.success()
}

#[tokio::test]
async fn the_workspace_the_temporary_folder_and_harmless_devices_are_writable() {
    let stage = Stage::new();
    let script = r#"set -e; mkdir a b; echo 1 > a/f; ln a/f b/g; : > a/f; mkfifo p; ln -s a l
        mv "$(mktemp)" b/; rm -r a; echo > /dev/null; echo > /dev/stderr; echo ok > /dev/stdout"#;
    assert_eq!(succeeds(stage.shell().script(script)).await, "ok");
}

#[tokio::test]
async fn nothing_outside_can_be_written_emptied_moved_linked_or_removed() {
    let stage = Stage::new();
    let (shell, home, state) = (stage.shell(), stage.scratch.home(), stage.scratch.state());
    write(&stage.checkout, &[("file", "mine")]);
    let attempts = [
        r#"echo x >> "$0""#,
        r#"truncate -s 0 "$0""#,
        r#"rm "$0""#,
        r#"mv "$0" ."#,
        r#"ln "$0" hard && echo x > hard"#,
        r#"ln -s "$0" soft && echo x > soft"#,
        r#"mkdir "$0.d""#,
    ];
    for attempt in attempts {
        fails(shell.script(attempt).arg(stage.checkout.join("file"))).await;
    }
    assert_eq!(fs::read_to_string(stage.checkout.join("file")).unwrap(), "mine");
    write(&home, &[(".cargo/bin/tool", ""), (".cargo/config.toml", ""), (".cache/rc", "")]);
    let outside = [
        home.join(".gitconfig"),
        home.join(".cargo/bin/tool"),
        home.join(".cargo/config.toml"),
        home.join(".cache/rc"),
        state.join("runs/run/trace"),
        stage.scratch.path().join("tmp/file"),
    ];
    let off = stage.shell_with(&Sandbox::Off).unwrap();
    for path in outside {
        assert!(!can_write(&shell, &path).await, "{path:?}");
        assert!(can_write(&off, &path).await, "{path:?}");
    }
}

#[tokio::test]
async fn a_read_only_shell_writes_only_its_scratch_folder() {
    let stage = Stage::new();
    let shell = stage.shell().read_only();
    fails(shell.script("touch new")).await;
    assert!(can_write(&shell, &shell.tmp().join("new")).await);
    succeeds(shell.script("touch unconfined").unconfined()).await;
}

#[tokio::test]
async fn a_configured_path_is_made_and_may_not_contain_the_checkout_or_the_state() {
    let stage = Stage::new();
    let with = |path: &Path| stage.shell_with(&Sandbox::On { writable: vec![path.into()] });
    let extra = stage.scratch.home().join(".m2");
    assert!(can_write(&with(&extra).unwrap(), &extra.join("new")).await);

    let link = stage.scratch.home().join("link");
    std::os::unix::fs::symlink(stage.scratch.path(), &link).unwrap();
    assert!(with(&link).unwrap_err().to_string().contains("contains your checkout"));
    assert!(with(&stage.scratch.state()).unwrap_err().to_string().contains("tackroom's state"));
}

#[tokio::test]
async fn a_cache_is_left_out_if_it_meets_the_checkout_or_holds_a_folder_on_path() {
    let mut stage = Stage::new();
    let cache = stage.scratch.home().join("cache");
    write(&cache, &[("bin/tool", "")]);
    write(&stage.checkout, &[("cache/file", "")]);
    stage.set("UV_CACHE_DIR", &cache);
    assert!(can_write(&stage.shell(), &cache.join("bin/tool")).await);
    stage.put_on_path(&cache.join("bin"));
    assert!(!can_write(&stage.shell(), &cache.join("bin/tool")).await);
    for cache in [stage.scratch.path().to_owned(), stage.checkout.join("cache")] {
        stage.set("UV_CACHE_DIR", cache);
        assert!(!can_write(&stage.shell(), &stage.checkout.join("cache/file")).await);
    }
}

#[tokio::test]
async fn a_cache_that_a_command_swaps_for_a_link_opens_nothing_to_later_commands() {
    let stage = Stage::new();
    let home = stage.scratch.home();
    write(&home, &[(".cache/uv/file", ""), (".ssh/config", "")]);
    let sandbox = Sandbox::On { writable: vec![home.join(".cache")] };
    let shell = stage.shell_with(&sandbox).unwrap();
    succeeds(shell.script("rm -r ~/.cache/uv; ln -s ~/.ssh ~/.cache/uv")).await;
    for shell in [shell, stage.shell_with(&sandbox).unwrap()] {
        assert!(!can_write(&shell, &home.join(".ssh/config")).await);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_cannot_read_the_environment_of_a_process_outside_or_signal_it() {
    let mut stage = Stage::new();
    stage.set("OPENAI_API_KEY", "planted");
    let shell = stage.shell();
    let mut agent = shell.script("echo $$; sleep 600").with_keys().unconfined().spawn().unwrap();
    let read = format!("cat /proc/{}/environ", agent.next_line().await.unwrap().unwrap());
    assert!(succeeds(shell.script(&read).unconfined()).await.contains("planted"));
    assert!(!fails(shell.script(&read)).await.contains("planted"));

    let scoped = Sandbox::probe().unwrap().contains("and signals");
    for target in ["$PPID".to_owned(), std::process::id().to_string()] {
        let probe = shell.script(&format!("kill -0 {target}")).output().await.unwrap();
        assert_eq!(probe.exit.success(), !scoped);
    }
}

#[tokio::test]
async fn the_wrapper_confines_its_script_and_withholds_the_keys_that_its_caller_has() {
    let mut stage = Stage::new();
    stage.set("ANTHROPIC_API_KEY", "planted");
    write(&stage.workspace, &[(".venv/bin/tool", "#!/bin/sh\necho tool")]);
    let (shell, wrapper) = (stage.shell(), stage.scratch.state().join("wrapper"));
    shell.write_wrapper(&wrapper).unwrap();
    let agent = || shell.program("sh").with_keys().unconfined();
    assert_eq!(succeeds(agent().args(["-c", "echo $ANTHROPIC_API_KEY"])).await, "planted");
    fails(agent().args(["-c", "tool"])).await;

    let wrapped = |script: &str| agent().arg(&wrapper).arg(script);
    let script = r#"touch 'a b' && echo "[$ANTHROPIC_API_KEY]" && tool"#;
    assert_eq!(succeeds(wrapped(script)).await, "[]\ntool");
    assert!(stage.workspace.join("a b").exists());
    fails(wrapped("touch ~/outside")).await;
}

#[test]
fn the_setting_is_a_word_or_a_list_of_full_paths() {
    let resolve = |text: &str| {
        let spec: SandboxSpec = yaml::parse(&Source::new("f", text))?;
        spec.resolve(&Environment::from_iter([("HOME", "/home/me")]))
    };
    assert_eq!(resolve("off").unwrap(), Sandbox::Off);
    let writable = vec!["/home/me/.m2".into(), "/opt/x".into()];
    assert_eq!(resolve("writable: [~/.m2, /opt/x]").unwrap(), Sandbox::On { writable });
    let error = |text| resolve(text).unwrap_err().to_string();
    assert!(error("of").starts_with("f:1:1: unknown sandbox `of`"));
    assert!(error("writable: [build]").starts_with("f:1:12: `build` is not a full path"));
    assert!(error("writeable: []").contains("did you mean `writable`?"));
}
