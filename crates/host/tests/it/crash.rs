//! What happens when the runner itself dies. Each test runs itself again, as that runner.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tackroom_host::{Host, Lock, LockError};

use crate::stage::{SPRAWL, Stage, alive, pid, sprawl, succeeds, within};

const DIR: &str = "TACKROOM_TEST_RUNNER";

/// The current test in a process and a group of its own, in which `as_runner` is `Some`.
struct Runner(Child);

impl Runner {
    fn start(stage: &Stage) -> Self {
        Self::start_from(&std::env::current_exe().unwrap(), stage)
    }

    fn start_from(program: &Path, stage: &Stage) -> Self {
        let mut command = std::process::Command::new(program);
        command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
        command.env_clear().envs(stage.environment.iter()).env(DIR, &stage.workspace);
        Self(command.process_group(0).stdout(Stdio::null()).spawn().unwrap())
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

async fn as_runner() -> Option<(PathBuf, Host, Lock)> {
    let dir = PathBuf::from(std::env::var_os(DIR)?);
    let lock = Lock::acquire(&dir).await.unwrap();
    let host = Host::new(std::env::vars_os().collect(), std::env::current_exe().unwrap());
    Some((dir, host.holding(&lock), lock))
}

/// Not every container has an init that collects the dead.
fn has_ended(orphan: Pid) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", orphan.as_raw_pid()));
    alive(&[orphan]) == 0 || stat.is_ok_and(|stat| stat.contains(") Z "))
}

async fn run(host: &Host, dir: &Path, script: &str) {
    succeeds(host.command("sh").args(["-c", script]).current_dir(dir)).await;
}

#[tokio::test]
async fn however_the_runner_dies_its_tree_is_gone_before_the_next_owner_starts() {
    if let Some((dir, host, _lock)) = as_runner().await {
        return run(&host, &dir, &format!("echo $PPID > supervisor; {SPRAWL} sleep 600")).await;
    }
    type Kill = fn(Pid, Signal) -> rustix::io::Result<()>;
    let deaths: [(Kill, _); _] = [
        (kill_process, Signal::KILL),
        (kill_process_group, Signal::KILL),
        (kill_process_group, Signal::TERM),
    ];
    for (kill, signal) in deaths {
        let stage = Stage::new();
        let mut runner = Runner::start(&stage);
        let pids = sprawl(&stage.workspace).await;
        assert_eq!(alive(&pids), 5);
        kill(runner.pid(), signal).unwrap();
        runner.0.wait().unwrap();
        let next = tokio::time::timeout(Duration::from_secs(5), Lock::acquire(&stage.workspace));
        next.await.unwrap().unwrap();
        assert_eq!(alive(&pids), 0);
        let supervisor = std::fs::read_to_string(stage.workspace.join("supervisor")).unwrap();
        within(5, "the supervisor should end", || has_ended(pid(&supervisor))).await;
    }
}

#[tokio::test]
async fn an_idle_supervisor_holds_up_no_new_owner_and_ends_with_the_runner() {
    if let Some((dir, host, lock)) = as_runner().await {
        run(&host, &dir, "echo $PPID > supervisor").await;
        drop(lock);
        let _next = Lock::acquire(&dir).await.unwrap();
        std::fs::write(dir.join("idle"), "").unwrap();
        return std::future::pending().await;
    }
    let stage = Stage::new();
    let (dir, runner) = (&stage.workspace, Runner::start(&stage));
    within(30, "the lock should be free", || dir.join("idle").exists()).await;
    let supervisor = pid(&std::fs::read_to_string(dir.join("supervisor")).unwrap());
    assert!(!has_ended(supervisor));
    drop(runner);
    within(5, "the supervisor should end", || has_ended(supervisor)).await;
}

#[tokio::test]
async fn an_interrupt_reaches_the_owner_and_not_its_commands() {
    if let Some((dir, host, _lock)) = as_runner().await {
        use tokio::signal::unix::{SignalKind, signal};
        let mut interrupts = signal(SignalKind::interrupt()).unwrap();
        let script = "touch started; until [ -e second ]; do sleep 0.01; done; touch survived";
        let note = async {
            for name in ["first", "second"] {
                interrupts.recv().await;
                std::fs::write(dir.join(name), "").unwrap();
            }
        };
        tokio::join!(run(&host, &dir, script), note);
        return;
    }
    let stage = Stage::new();
    let (dir, runner) = (&stage.workspace, Runner::start(&stage));
    within(60, "the command should start", || dir.join("started").exists()).await;
    // This is what a terminal does at Ctrl-C.
    kill_process_group(runner.pid(), Signal::INT).unwrap();
    within(60, "the runner should be told", || dir.join("first").exists()).await;
    kill_process_group(runner.pid(), Signal::INT).unwrap();
    within(60, "the command should finish", || dir.join("survived").exists()).await;
}

#[tokio::test]
async fn a_live_owner_is_named_and_a_dead_one_needs_no_cleaning_up() {
    if let Some((dir, host, _lock)) = as_runner().await {
        // Neither may free the lock, as closing a second descriptor of its file would.
        assert_eq!(Lock::owner(&dir), Some(std::process::id()));
        assert!(matches!(Lock::acquire(&dir).await, Err(LockError::Held { .. })));
        return run(&host, &dir, "touch started; sleep 600").await;
    }
    let stage = Stage::new();
    let dir = &stage.workspace;
    assert_eq!(Lock::owner(dir), None);
    let runner = Runner::start(&stage);
    within(60, "the command should start", || dir.join("started").exists()).await;
    assert_eq!(Lock::owner(dir), Some(runner.0.id()));
    let refused = Lock::acquire(dir).await;
    assert!(matches!(refused, Err(LockError::Held { pid }) if pid == runner.0.id()));
    drop(runner);
    assert_eq!(Lock::owner(dir), None);
    drop(Lock::acquire(dir).await.unwrap());
    assert_eq!(Lock::owner(dir), None);
}

#[tokio::test]
async fn a_new_owner_waits_for_a_call_in_flight_but_not_for_the_daemon_that_it_left() {
    if let Some((dir, host, _lock)) = as_runner().await {
        let script = "sleep 120 2>&- & echo $! > daemon; touch started; sleep 1; touch finished";
        host.own_command("sh").args(["-c", script]).current_dir(dir).status().await.unwrap();
        return;
    }
    let stage = Stage::new();
    let (dir, runner) = (&stage.workspace, Runner::start(&stage));
    within(60, "the call should start", || dir.join("started").exists()).await;
    drop(runner);
    let next = Lock::acquire(dir).await;
    let finished = dir.join("finished").exists();
    kill_process(pid(&std::fs::read_to_string(dir.join("daemon")).unwrap()), Signal::KILL).unwrap();
    assert!(next.is_ok() && finished, "{next:?}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn commands_still_start_after_the_program_is_replaced_on_disk() {
    if let Some((dir, host, _lock)) = as_runner().await {
        std::fs::remove_file(dir.join("program")).unwrap();
        std::fs::write(dir.join("program"), "broken").unwrap();
        return run(&host, &dir, "touch started").await;
    }
    let stage = Stage::new();
    let (dir, own) = (&stage.workspace, std::env::current_exe().unwrap());
    succeeds(stage.host().command("cp").arg(own).arg(dir.join("program"))).await;
    assert!(Runner::start_from(&dir.join("program"), &stage).0.wait().unwrap().success());
    assert!(dir.join("started").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_gigabyte_on_one_line_takes_little_memory() {
    if let Some((_, host, _lock)) = as_runner().await {
        let gigabyte = || host.command("head").args(["-c", "1000000000", "/dev/zero"]);
        assert!(gigabyte().output().await.unwrap().stdout_cut);
        let line = gigabyte().spawn().unwrap().next_line().await.unwrap().unwrap();
        assert!(line.contains("[… 999737856 bytes left out …]"));
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 48 << 10, "{peak}");
        return;
    }
    assert!(Runner::start(&Stage::new()).0.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_command_shares_the_runners_session_and_so_its_terminal() {
    let stage = Stage::new();
    // Not `getsid`: what descends from init without `setsid` is in session 0, which is no pid.
    let session = ["-d", " ", "-f", "6", "/proc/self/stat"];
    let ours = std::process::Command::new("cut").args(session).output().unwrap().stdout;
    let ours: i32 = str::from_utf8(&ours).unwrap().trim().parse().unwrap();
    let supervised = succeeds(stage.host().command("cut").args(session)).await;
    assert_ne!(pid(&supervised).as_raw_pid(), ours);
    let own = stage.host().own_command("cut").args(session).output().await.unwrap();
    assert_ne!(pid(str::from_utf8(&own.stdout).unwrap()).as_raw_pid(), ours);
}
