//! Everything that another process needs to know to start a command for us.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::lock::Hold;
use crate::{Environment, sandbox};

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) dir: Option<PathBuf>,
    /// Set on top of the starting process's variables. A supervisor has none.
    pub(crate) environment: Environment,
    /// Removed from the starting process's variables.
    pub(crate) withheld: Vec<OsString>,
    /// All that it may write, or `None` for no sandbox.
    pub(crate) writable: Option<Vec<PathBuf>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) hold: Option<Hold>,
}

impl Launch {
    /// As words of a command line, which unlike JSON carry paths that are not UTF-8.
    pub(crate) fn to_words(&self) -> io::Result<Vec<OsString>> {
        let mut words: Vec<OsString> = Vec::new();
        let mut put = |tag: &str, values: &[&OsStr]| {
            words.push(tag.into());
            words.extend(values.iter().map(Into::into));
        };
        self.dir.iter().for_each(|dir| put("--dir", &[dir.as_ref()]));
        self.environment.iter().for_each(|(name, value)| put("--set", &[name, value]));
        self.withheld.iter().for_each(|name| put("--withhold", &[name]));
        if let Some(writable) = &self.writable {
            put("--sandbox", &[]);
            writable.iter().for_each(|path| put("--write", &[path.as_ref()]));
        }
        if let Some(limit) = self.timeout {
            let millis = u64::try_from(limit.as_millis()).unwrap_or(u64::MAX);
            put("--timeout", &[millis.to_string().as_ref()]);
        }
        self.hold.iter().for_each(|hold| put("--hold", &[hold.path().as_ref()]));
        put("--", &[&self.program]);
        words.extend(self.args.iter().cloned());
        if words.iter().any(|word| word.as_bytes().contains(&0)) {
            let problem = "an argument or a variable holds a NUL byte";
            return Err(self.failed(&io::Error::new(io::ErrorKind::InvalidInput, problem)));
        }
        Ok(words)
    }

    pub(crate) fn from_words(mut words: impl Iterator<Item = OsString>) -> io::Result<Self> {
        let malformed = || io::Error::other("this role is for tackroom's own use");
        let mut launch = Self::default();
        let mut next = || words.next().ok_or_else(malformed);
        loop {
            match next()?.to_str().unwrap_or_default() {
                "--dir" => launch.dir = Some(next()?.into()),
                "--set" => launch.environment = launch.environment.with(next()?, next()?),
                "--withhold" => launch.withheld.push(next()?),
                "--sandbox" => launch.writable = Some(Vec::new()),
                "--write" => launch.writable.get_or_insert_default().push(next()?.into()),
                "--timeout" => {
                    let millis = next()?.to_string_lossy().parse().map_err(|_| malformed())?;
                    launch.timeout = Some(Duration::from_millis(millis));
                }
                "--hold" => launch.hold = Some(Hold::new(next()?.into())?),
                "--" => break,
                _ => return Err(malformed()),
            }
        }
        launch.program = next()?;
        launch.args = words.collect();
        Ok(launch)
    }

    /// The command, ready to start from this thread. On Linux the thread is confined for good.
    pub(super) fn prepare(&self) -> io::Result<Command> {
        let mut command = match &self.writable {
            Some(writable) => sandbox::confine(&self.program, writable)?,
            None => Command::new(&self.program),
        };
        command.args(&self.args).envs(self.environment.iter());
        for name in &self.withheld {
            command.env_remove(name);
        }
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        Ok(command)
    }

    /// Replaces this process with the command. Returns only if that fails.
    pub(crate) fn exec(&self) -> io::Result<()> {
        Err(self.failed(&self.prepare()?.exec()))
    }

    pub(super) fn failed(&self, error: &io::Error) -> io::Error {
        let program = self.program.display();
        match self.dir.as_ref().filter(|dir| !dir.is_dir()) {
            Some(dir) => {
                io::Error::other(format!("cannot start {program}: {} is no folder", dir.display()))
            }
            None => io::Error::new(error.kind(), format!("cannot start {program}: {error}")),
        }
    }
}
