//! This machine as tackroom sees it: an environment, its secrets, and the way to start a process.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use crate::lock::Hold;
use crate::process::Pool;
use crate::role::OwnProgram;
use crate::secrets::{password_in, secret_part};
use crate::{Command, Environment, Lock, keys, login};

/// Git sets these for its hooks. Inherited, they would turn any git call on the user's repository.
const REPOSITORY_SELECTORS: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Starts processes. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Host {
    environment: Environment,
    model_keys: Arc<BTreeSet<String>>,
    store_login: Arc<[String]>,
    pub(crate) supervisors: Arc<Pool>,
    pub(crate) hold: Option<Hold>,
}

impl Host {
    /// `own_program` is executed again as the supervisor, so it must call [`crate::hidden_role`].
    pub fn new(environment: Environment, own_program: PathBuf) -> Self {
        let environment =
            REPOSITORY_SELECTORS.iter().copied().fold(environment, Environment::without);
        let vendor_keys = (environment.iter())
            .filter_map(|(name, _)| name.to_str())
            .filter(|name| keys::is_vendor_key(name));
        let model_keys = keys::MODEL_KEYS.iter().copied().chain(vendor_keys).map(String::from);
        let model_keys = Arc::new(model_keys.collect());
        let supervisors = Arc::new(Pool::new(OwnProgram::new(own_program)));
        let store_login = login::variables(&environment).into();
        Self { environment, model_keys, store_login, supervisors, hold: None }
    }

    /// Names more variables that hold keys, beside the well-known ones.
    #[must_use]
    pub fn withholding(mut self, names: impl IntoIterator<Item = String>) -> Self {
        Arc::make_mut(&mut self.model_keys).extend(names);
        self
    }

    /// Processes started from now on keep a later [`Lock::acquire`] waiting until they are gone.
    #[must_use]
    pub fn holding(mut self, lock: &Lock) -> Self {
        self.hold = Some(lock.hold());
        self
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn own_program(&self) -> &Path {
        self.supervisors.own_program.path()
    }

    /// The values to redact: of keys and tokens, and of variables whose name marks them secret.
    pub fn secrets(&self) -> Vec<String> {
        let is_key = |name: &str| self.keys().any(|key| key == name);
        let written = self.environment.texts().flat_map(|(name, value)| match is_key(name) {
            true => [Some(value), password_in(value)],
            false => [secret_part(name, value), None],
        });
        let written = written.flatten().filter(|secret| !secret.is_empty()).map(str::to_owned);
        written.chain(login::decoded_password(&self.environment)).collect()
    }

    /// A supervised command with the whole environment and no sandbox.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        Command::new(self, program.as_ref())
    }

    /// For short git calls of our own, which need no supervisor. It has a session of its own and
    /// no input unless given some, and is killed when dropped.
    pub fn own_command(&self, program: impl AsRef<OsStr>) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(program);
        command.env_clear().envs(self.environment.iter()).stdin(Stdio::null()).kill_on_drop(true);
        let (hold, runner) = (self.hold.clone(), rustix::process::getpid());
        let prepare = move || {
            rustix::process::setsid()?;
            if let Some(hold) = &hold {
                hold.take_across_exec()?;
            }
            // Had the runner died before the hold was taken, a new owner might be at work by now.
            let orphaned = rustix::process::getppid() != Some(runner);
            if orphaned { Err(rustix::io::Errno::SRCH.into()) } else { Ok(()) }
        };
        // SAFETY: `prepare` runs between fork and exec, where only async-signal-safe calls are
        // allowed. It makes four such system calls, and neither allocates nor takes a mutex.
        #[expect(unsafe_code, reason = "only the child itself can take a lock that is its alone")]
        unsafe {
            command.pre_exec(prepare);
        }
        command
    }

    pub(crate) fn model_keys(&self) -> impl Iterator<Item = &str> {
        self.model_keys.iter().map(String::as_str)
    }

    pub(crate) fn withheld(&self) -> impl Iterator<Item = &str> {
        self.keys().chain(self.store_login.iter().map(String::as_str))
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.model_keys().chain(keys::OWN_TOKENS.iter().copied())
    }
}
