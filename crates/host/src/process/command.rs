//! Describes a command and starts it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::running::{Input, Listener, Running};
use super::{Child, Launch, Output};
use crate::{Environment, Host, Shell, sandbox};

/// A command that will run under a supervisor. It comes from a [`Shell`] or a [`Host`].
#[must_use]
pub struct Command {
    host: Host,
    shell: Option<Shell>,
    program: OsString,
    args: Vec<OsString>,
    dir: Option<PathBuf>,
    /// Applied last and in order, so that nothing overrides them. `None` removes.
    variables: Vec<(OsString, Option<OsString>)>,
    input: Input,
    timeout: Option<Duration>,
    keys: bool,
    confined: bool,
    listener: Option<Listener>,
}

impl Command {
    pub(crate) fn new(host: &Host, program: &OsStr) -> Self {
        Self {
            host: host.clone(),
            shell: None,
            program: program.to_owned(),
            args: Vec::new(),
            dir: None,
            variables: Vec::new(),
            input: Input::Nothing,
            timeout: None,
            keys: false,
            confined: true,
            listener: None,
        }
    }

    pub(crate) fn in_shell(shell: &Shell, program: &OsStr) -> Self {
        let (dir, timeout) = (Some(shell.dir().to_owned()), shell.timeout());
        Self { shell: Some(shell.clone()), dir, timeout, ..Self::new(shell.host(), program) }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets a variable, even one that is otherwise withheld.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().to_owned(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().to_owned(), None));
        self
    }

    /// In a shell, a relative path starts at the workspace.
    pub fn current_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = Some(self.dir.unwrap_or_default().join(dir));
        self
    }

    /// Input that is written while the command runs, and then closed. It need not be read.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Input::Bytes(bytes.into());
        self
    }

    /// Keeps stdin open, for [`Child::take_pipes`].
    pub fn interactive(mut self) -> Self {
        self.input = Input::Interactive;
        self
    }

    /// After `limit` the command is stopped as by [`Child::interrupt`].
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Passes on the model keys, for an agent's own process. Tracker tokens stay withheld.
    pub fn with_keys(mut self) -> Self {
        self.keys = true;
        self
    }

    /// Leaves out the sandbox, for an agent that confines its own commands. The workspace's folders
    /// then leave PATH, since a program planted in one would run unconfined: give the agent's
    /// commands [`Shell::search_path`] by other means.
    pub fn unconfined(mut self) -> Self {
        self.confined = false;
        self
    }

    /// Calls `listener` whenever stdout or stderr yields something.
    pub fn on_output(mut self, listener: impl Fn() + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Runs the command until its whole tree is gone. Dropping the future ends the tree.
    pub async fn output(self) -> io::Result<Output> {
        Output::collect(self.start()?).await
    }

    pub fn spawn(self) -> io::Result<Child> {
        self.start().map(Child::new)
    }

    fn start(self) -> io::Result<Running> {
        let environment = self.environment();
        let confining = self.shell.as_ref().filter(|shell| self.confined && shell.is_sandboxed());
        let writable = confining.map(|shell| sandbox::outermost(shell.writable()));
        let launch = Launch {
            program: self.program,
            args: self.args,
            dir: self.dir,
            environment,
            withheld: Vec::new(),
            writable,
            timeout: self.timeout,
            hold: self.host.hold,
        };
        let alive = self.shell.as_ref().map(Shell::track);
        Running::start(self.host.supervisors, &launch, self.input, self.listener, alive)
    }

    fn environment(&self) -> Environment {
        let mut environment = match &self.shell {
            Some(shell) if self.confined => shell.environment().clone(),
            Some(shell) => shell.unconfined_environment(),
            None => self.host.environment().clone(),
        };
        for name in self.host.model_keys().filter(|_| self.keys) {
            if let Some(key) = self.host.environment().get(name) {
                environment = environment.with(name, key);
            }
        }
        if let Some(dir) = self.dir.as_ref().filter(|dir| dir.is_absolute()) {
            environment = environment.with("PWD", dir);
        }
        self.variables.iter().fold(environment, |environment, (name, value)| match value {
            Some(value) => environment.with(name, value),
            None => environment.without(&name.to_string_lossy()),
        })
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("program", &self.program).finish_non_exhaustive()
    }
}
