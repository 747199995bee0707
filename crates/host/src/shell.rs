//! Where, with what environment and under what confinement a run's commands execute.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use crate::process::Launch;
use crate::relocate::Relocation;
use crate::{Command, Environment, Host, Sandbox};

/// Named in full, because PATH has folders that the agent can write.
const SH: &str = "/bin/sh";
const TMP: &str = "tmp";

/// The folders of a run.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub workspace: &'a Path,
    /// The user's own working tree.
    pub checkout: &'a Path,
    /// The folder of all tackroom's state.
    pub state: &'a Path,
    /// Always writable. Its `tmp` is TMPDIR.
    pub scratch: &'a Path,
    pub sandbox: &'a Sandbox,
}

#[derive(Debug, thiserror::Error)]
pub enum ShellError {
    #[error(
        "commands cannot be sandboxed here: {0}. To run them with all your own permissions, set \
         `sandbox: off` in .tackroom/tackroom.yaml"
    )]
    Unenforceable(String),
    #[error(
        "`sandbox.writable` has {}, which contains {what} ({}); name a narrower folder",
        path.display(),
        inner.display()
    )]
    TooWide { path: PathBuf, what: &'static str, inner: PathBuf },
    #[error("cannot prepare {} for commands: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl ShellError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io { path: path.to_owned(), error }
    }
}

/// Starts the commands of one run. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Shell {
    shared: Arc<Shared>,
    environment: Environment,
    read_only: bool,
    timeout: Option<Duration>,
}

#[derive(Debug)]
struct Shared {
    surroundings: Arc<Surroundings>,
    workspace: PathBuf,
    scratch: PathBuf,
    tmp: PathBuf,
    /// Each live process tree has a receiver.
    trees: watch::Sender<()>,
}

/// What is the same wherever the workspace is.
#[derive(Debug)]
struct Surroundings {
    host: Host,
    checkout: PathBuf,
    state: PathBuf,
    sandbox: Sandbox,
    /// Caches, and the paths of `sandbox.writable`.
    writable: Vec<PathBuf>,
}

impl Shell {
    /// Refuses where the sandbox is on and cannot be enforced.
    pub fn new(host: &Host, site: Site<'_>) -> Result<Self, ShellError> {
        let environment = relocated(host, site)?;
        let surroundings = Surroundings {
            host: host.clone(),
            checkout: site.checkout.to_owned(),
            state: site.state.to_owned(),
            sandbox: site.sandbox.clone(),
            writable: site.sandbox.open(site, &environment)?,
        };
        Ok(Self::assemble(Arc::new(surroundings), site, environment))
    }

    /// What [`Self::new`] would give for other folders, without looking for tools and their caches
    /// again. Variables, limits and processes of this shell do not carry over.
    pub fn moved_to(&self, workspace: &Path, scratch: &Path) -> Result<Self, ShellError> {
        let Surroundings { host, checkout, state, sandbox, .. } = &*self.shared.surroundings;
        let site = Site { workspace, checkout, state, scratch, sandbox };
        Ok(Self::assemble(self.shared.surroundings.clone(), site, relocated(host, site)?))
    }

    fn assemble(surroundings: Arc<Surroundings>, site: Site<'_>, environment: Environment) -> Self {
        let environment = site.sandbox.adapt(environment, site.scratch, &surroundings.writable);
        let shared = Shared {
            surroundings,
            workspace: site.workspace.to_owned(),
            scratch: site.scratch.to_owned(),
            tmp: site.scratch.join(TMP),
            trees: watch::Sender::new(()),
        };
        Self { shared: Arc::new(shared), environment, read_only: false, timeout: None }
    }

    /// The same shell, but its sandbox does not let commands write the workspace.
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self { read_only: true, ..self.clone() }
    }

    #[must_use]
    pub fn with_var(&self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Self { environment: self.environment.clone().with(name, value), ..self.clone() }
    }

    /// Sets the limit of each command that is given none of its own.
    #[must_use]
    pub fn with_timeout(&self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self.clone() }
    }

    pub fn dir(&self) -> &Path {
        &self.shared.workspace
    }

    pub fn tmp(&self) -> &Path {
        &self.shared.tmp
    }

    pub fn host(&self) -> &Host {
        &self.shared.surroundings.host
    }

    /// What commands see.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The PATH of commands.
    pub fn search_path(&self) -> &str {
        self.environment.get("PATH").unwrap_or_default()
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub fn is_sandboxed(&self) -> bool {
        self.shared.surroundings.sandbox != Sandbox::Off
    }

    /// The files and folders that the sandbox lets commands write, devices aside.
    pub fn writable(&self) -> Vec<PathBuf> {
        let Shared { surroundings, workspace, scratch, .. } = &*self.shared;
        let workspace = Some(workspace).filter(|_| !self.read_only);
        workspace.into_iter().chain([scratch]).chain(&surroundings.writable).cloned().collect()
    }

    /// The names of the variables that commands must not see, set or not.
    pub fn withheld(&self) -> Vec<String> {
        self.host().withheld().map(String::from).collect()
    }

    /// `sh -c script` in the workspace, confined and without keys.
    pub fn script(&self, script: &str) -> Command {
        self.program(SH).args(["-c", script])
    }

    /// As [`Self::script`], for when only its log is read. Both of its streams go through one pipe,
    /// so that their order is the same every time.
    pub fn logged(&self, script: &str) -> Command {
        self.script(&format!("exec 2>&1; {script}"))
    }

    /// As [`Self::script`], without a shell.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        Command::in_shell(self, program.as_ref())
    }

    /// Writes an executable that runs its one argument as a bash script (sh, if there is no bash),
    /// confined, without keys and with this shell's PATH. The rest it inherits from its caller.
    pub fn write_wrapper(&self, path: &Path) -> io::Result<()> {
        let launch = Launch {
            program: self.unconfined_environment().find("bash").unwrap_or(SH.into()).into(),
            args: vec!["-c".into()],
            environment: Environment::default().with_paths("PATH", self.environment.paths("PATH")),
            withheld: self.host().withheld().map(Into::into).collect(),
            writable: self.is_sandboxed().then(|| self.writable()),
            ..Launch::default()
        };
        std::fs::write(path, self.host().supervisors.own_program.wrapper(&launch)?)?;
        std::fs::set_permissions(path, Permissions::from_mode(0o700))
    }

    /// Returns when every process tree started from this shell or its clones is gone.
    pub async fn settled(&self) {
        self.shared.trees.closed().await;
    }

    pub(crate) fn track(&self) -> watch::Receiver<()> {
        self.shared.trees.subscribe()
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// For a process outside the sandbox, which must run no code that was written inside it.
    pub(crate) fn unconfined_environment(&self) -> Environment {
        let mut environment = self.environment.clone();
        for name in ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"] {
            let mut dirs = environment.paths(name);
            if self.is_sandboxed() && !dirs.is_empty() {
                dirs.retain(|dir| dir.is_absolute() && !dir.starts_with(self.dir()));
                environment = environment.with_paths(name, dirs);
            }
        }
        environment
    }
}

/// The host's environment without its keys, and pointed at the site's folders.
fn relocated(host: &Host, site: Site<'_>) -> Result<Environment, ShellError> {
    let tmp = site.scratch.join(TMP);
    std::fs::create_dir_all(&tmp).map_err(ShellError::at(&tmp))?;
    let mut environment = host.withheld().fold(host.environment().clone(), Environment::without);
    for name in ["TMPDIR", "TMP", "TEMP"] {
        environment = environment.with(name, &tmp);
    }
    // For our own hooks, which must answer alike whether or not we are on PATH.
    environment = environment.with("TACKROOM_PROGRAM", host.own_program());
    Relocation::new(site).apply(environment.without("OLDPWD"))
}
