//! A command's input, output and end, while its runner lives.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::{Signal, kill_process};
use tackroom_host::Exit;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::stage::{SPRAWL, Stage, alive, pid, sprawl, succeeds, within};

#[tokio::test]
async fn the_exit_and_both_streams_are_reported() {
    let stage = Stage::new();
    let heard = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&heard);
    let command = stage.shell().script(r"printf 'out\377\n'; echo err >&2; exit 3");
    let command = command.on_output(move || _ = counter.fetch_add(1, Ordering::Relaxed));
    let output = command.output().await.unwrap();
    assert_eq!((output.exit, &*output.stdout), (Exit::Code(3), "out\u{fffd}\n"));
    assert!(output.log.contains("out\u{fffd}\n") && output.log.contains("err\n"));
    assert_eq!(heard.load(Ordering::Relaxed), 2);
    assert_eq!(stage.shell().script("kill -9 0").output().await.unwrap().exit, Exit::Signal(9));
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let stage = Stage::new();
    let shell = stage.shell();
    let missing = shell.program("no-such-program").output().await.unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::NotFound);
    assert!(missing.to_string().starts_with("cannot start no-such-program: "), "{missing}");
    let nowhere = shell.script("true").current_dir("gone").spawn().unwrap_err();
    assert!(nowhere.to_string().ends_with("/gone is no folder"), "{nowhere}");
    let nul = shell.with_var("INPUT_X", "a\0--").script("true").output().await.unwrap_err();
    assert_eq!(nul.kind(), ErrorKind::InvalidInput);
    assert!(shell.script("no-such-program").output().await.unwrap().exit.could_not_start());
}

#[tokio::test]
async fn megabytes_of_input_arrive_whole_and_need_not_be_read() {
    let stage = Stage::new();
    let (shell, text) = (stage.shell(), "0123456789".repeat(600_000));
    assert!(succeeds(shell.script("cat").stdin(&*text)).await == text);
    assert_eq!(succeeds(shell.script("echo unread").stdin(&*text)).await, "unread");
    assert_eq!(succeeds(shell.script("cat; echo none")).await, "none");
}

#[tokio::test]
async fn long_output_keeps_both_ends() {
    let stage = Stage::new();
    let script = "echo first; yes middle | head -c 21000000; echo last";
    let output = stage.shell().script(script).output().await.unwrap();
    assert!(output.stdout_cut && output.log.len() <= 32 << 10);
    for text in [output.stdout, output.log] {
        assert!(text.starts_with("first\nmiddle\n") && text.ends_with("middle\nlast\n"));
        assert!(text.contains("bytes left out"));
    }
}

#[tokio::test]
async fn lines_survive_a_cancelled_read_while_stderr_is_drained() {
    let stage = Stage::new();
    let script = "yes noise | head -n 200000 >&2; printf 'one\\n\\ntw'
        until [ -e go ]; do sleep 0.01; done; printf 'o\\nthree'";
    let mut child = stage.shell().script(script).spawn().unwrap();
    assert_eq!(child.next_line().await.unwrap().unwrap(), "one");
    assert_eq!(child.next_line().await.unwrap().unwrap(), "");
    tokio::time::timeout(Duration::from_millis(50), child.next_line()).await.unwrap_err();
    std::fs::write(stage.workspace.join("go"), "").unwrap();
    assert_eq!(child.next_line().await.unwrap().unwrap(), "two");
    assert_eq!(child.next_line().await.unwrap().unwrap(), "three");
    assert_eq!(child.next_line().await.unwrap(), None);
    let (exit, stderr) = child.wait().await.unwrap();
    assert!(exit.success() && stderr.starts_with("noise\n") && stderr.len() <= 32 << 10);
}

#[tokio::test]
async fn an_interactive_command_converses_over_its_pipes() {
    let stage = Stage::new();
    let mut child = stage.shell().program("cat").interactive().spawn().unwrap();
    let (mut stdout, mut stdin) = child.take_pipes().unwrap();
    stdin.write_all(b"?").await.unwrap();
    assert_eq!(stdout.read_u8().await.unwrap(), b'?');
    drop(stdin);
    assert_eq!(child.wait().await.unwrap().0, Exit::Code(0));
}

#[tokio::test]
async fn children_that_hold_stdout_neither_stall_nor_outlive_the_command() {
    let stage = Stage::new();
    let command = stage.shell().script(&format!("{SPRAWL} echo done"));
    assert_eq!(succeeds(command.timeout(Duration::from_secs(60))).await, "done");
    assert_eq!(alive(&sprawl(&stage.workspace).await), 0);
}

#[tokio::test]
async fn a_timeout_is_no_success_even_if_the_command_then_exits_0() {
    let stage = Stage::new();
    let shell = stage.shell().with_timeout(Duration::from_millis(300));
    let output = shell.script("trap 'exit 0' INT; sleep 600").output().await.unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
    succeeds(shell.script("sleep 0.5").timeout(Duration::MAX)).await;
}

#[tokio::test]
async fn dropping_a_command_ends_its_tree_before_the_shell_has_settled() {
    let stage = Stage::new();
    let shell = stage.shell();
    let pids = tokio::select! {
        output = shell.read_only().script("sleep 600").output() => panic!("{output:?}"),
        output = shell.script(&format!("{SPRAWL} sleep 600")).output() => panic!("{output:?}"),
        pids = sprawl(&stage.workspace) => pids,
    };
    tokio::time::timeout(Duration::from_secs(5), shell.settled()).await.unwrap();
    assert_eq!(alive(&pids), 0);
}

#[tokio::test]
async fn an_interrupt_grows_harsher_until_the_tree_is_gone() {
    let stage = Stage::new();
    let script = format!(
        "trap 'echo int' INT; trap 'echo term' TERM; {SPRAWL} echo ready
        while :; do sleep 0.05; done"
    );
    let mut child = stage.shell().script(&script).spawn().unwrap();
    assert_eq!(child.next_line().await.unwrap().unwrap(), "ready");
    child.interrupt();
    assert_eq!(child.next_line().await.unwrap().unwrap(), "int");
    assert_eq!(child.next_line().await.unwrap().unwrap(), "term");
    assert_eq!(child.wait().await.unwrap().0, Exit::Signal(9));
    assert_eq!(alive(&sprawl(&stage.workspace).await), 0);
}

#[tokio::test]
async fn a_supervisor_that_is_told_to_end_takes_its_tree_along() {
    let stage = Stage::new();
    let mut child =
        stage.shell().script(&format!("{SPRAWL} echo $PPID; sleep 600")).spawn().unwrap();
    kill_process(pid(&child.next_line().await.unwrap().unwrap()), Signal::TERM).unwrap();
    assert_eq!(child.wait().await.unwrap().0, Exit::Signal(9));
    assert_eq!(alive(&sprawl(&stage.workspace).await), 0);
}

#[tokio::test]
async fn a_killed_supervisor_is_an_error_and_its_command_is_stopped() {
    let stage = Stage::new();
    let mut child =
        stage.shell().script("echo $PPID; exec sleep 600").interactive().spawn().unwrap();
    let supervisor = pid(&child.next_line().await.unwrap().unwrap());
    let (mut stdout, _stdin) = child.take_pipes().unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    assert!(child.wait().await.unwrap_err().to_string().contains("supervisor ended before"));
    let closed = tokio::spawn(async move { stdout.read_u8().await });
    within(5, "the command should close its stdout", || closed.is_finished()).await;
}

#[tokio::test]
async fn a_supervisor_serves_again_and_passes_nothing_of_one_command_to_the_next() {
    let stage = Stage::new();
    let (shell, outside) = (stage.shell(), stage.checkout.join("file"));
    let first = shell.read_only().script("echo $PPID").env("ONCE", "1");
    let supervisor = succeeds(first).await;
    assert!(shell.program("no-such-program").output().await.is_err());
    let script = r#"echo > "$0" && echo $PPID $ONCE"#;
    assert_eq!(succeeds(shell.script(script).arg(&outside).unconfined()).await, supervisor);
    assert_eq!(succeeds(shell.script(script).arg("inside")).await, supervisor);
    assert!(!shell.script(script).arg(&outside).output().await.unwrap().exit.success());
    drop(shell);
    assert_eq!(alive(&[pid(&supervisor)]), 0);
}

#[tokio::test]
async fn a_supervisor_that_was_told_to_end_gets_no_further_command() {
    let host = Stage::new().host();
    let script = |script| host.command("sh").args(["-c", script]);
    let ended = script("echo $PPID; kill $PPID; sleep 600").output().await.unwrap();
    assert_eq!(ended.exit, Exit::Signal(9));
    assert_ne!(pid(&succeeds(script("echo $PPID")).await), pid(&ended.stdout));
}
