//! A checkout, a workspace and a scratch folder for commands to run in.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, test_kill_process};
use tackroom_host::{Command, Environment, Host, Sandbox, Shell, ShellError, Site};
use tackroom_testkit::Scratch;

/// Leaves three processes behind: one in the background, one orphaned, and one that has a session
/// of its own, ignores signals and has a child. Their ids and the shell's go to `pids`.
pub(crate) const SPRAWL: &str = r#"
sleep 600 & echo $! >> draft
(sleep 600 & echo $! >> draft)
command -v setsid > /dev/null && away=setsid
($away sh -c 'trap "" HUP INT TERM; sleep 600 & echo $$ $! >> draft; touch away; wait' &)
until [ -e away ]; do sleep 0.01; done
echo $$ >> draft; mv draft pids
"#;

pub(crate) struct Stage {
    pub(crate) scratch: Scratch,
    pub(crate) checkout: PathBuf,
    pub(crate) workspace: PathBuf,
    pub(crate) environment: Environment,
}

impl Stage {
    pub(crate) fn new() -> Self {
        let scratch = Scratch::new();
        let checkout = scratch.path().join("repo");
        let workspace = scratch.state().join("worktrees/it's here");
        [&checkout, &workspace].into_iter().try_for_each(fs::create_dir_all).unwrap();
        Self { environment: scratch.environment(), scratch, checkout, workspace }
    }

    /// For tests that download packages, perhaps through a mirror with its own certificate.
    pub(crate) fn online() -> Self {
        let mut stage = Self::new();
        stage.workspace = stage.scratch.state().join("worktrees/run");
        fs::create_dir(&stage.workspace).unwrap();
        let certificates =
            ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CURL_CA_BUNDLE"];
        for name in certificates {
            std::env::var_os(name).into_iter().for_each(|value| stage.set(name, value));
        }
        stage
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<std::ffi::OsString>) {
        self.environment = self.environment.clone().with(name, value);
    }

    pub(crate) fn put_on_path(&mut self, dir: &Path) {
        self.set("PATH", format!("{}:{}", dir.display(), self.environment.get("PATH").unwrap()));
    }

    pub(crate) fn host(&self) -> Host {
        Host::new(self.environment.clone(), std::env::current_exe().unwrap())
    }

    pub(crate) fn shell(&self) -> Shell {
        self.shell_with(&Sandbox::default()).unwrap()
    }

    pub(crate) fn shell_with(&self, sandbox: &Sandbox) -> Result<Shell, ShellError> {
        let site = Site {
            workspace: &self.workspace,
            checkout: &self.checkout,
            state: &self.scratch.state(),
            scratch: &self.scratch.state().join("runs/run/scratch"),
            sandbox,
        };
        Shell::new(&self.host(), site)
    }

    /// What the user would type in the checkout.
    pub(crate) fn by_user(&self, script: &str) -> Command {
        self.host().command("sh").args(["-c", script]).current_dir(&self.checkout)
    }
}

/// Writes files, executable if they start with `#!`.
pub(crate) fn write(root: &Path, files: &[(&str, &str)]) {
    use std::os::unix::fs::PermissionsExt;
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
}

/// The stdout of a command that must succeed.
pub(crate) async fn succeeds(command: Command) -> String {
    let output = command.output().await.unwrap();
    assert!(output.exit.success(), "{}: {}", output.exit, output.log);
    output.stdout.trim_end().to_owned()
}

/// The log of a command that must fail.
pub(crate) async fn fails(command: Command) -> String {
    let output = command.output().await.unwrap();
    assert!(!output.exit.success(), "it succeeded: {}", output.log);
    output.log
}

pub(crate) async fn within(seconds: u64, what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < Duration::from_secs(seconds), "{what} within {seconds} s");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The processes of [`SPRAWL`], once they have all started.
pub(crate) async fn sprawl(dir: &Path) -> Vec<Pid> {
    within(60, "the tree should start", || dir.join("pids").exists()).await;
    let pids = fs::read_to_string(dir.join("pids")).unwrap();
    let pids: Vec<_> = pids.split_whitespace().map(pid).collect();
    assert_eq!(pids.len(), 5);
    pids
}

pub(crate) fn pid(text: &str) -> Pid {
    Pid::from_raw(text.trim().parse().unwrap()).unwrap()
}

pub(crate) fn alive(pids: &[Pid]) -> usize {
    pids.iter().filter(|&&pid| test_kill_process(pid).is_ok()).count()
}
