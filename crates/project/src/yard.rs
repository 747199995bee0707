//! An empty place for asking a model or an agent something outside any run.

use std::path::{Path, PathBuf};

use tackroom_core::RunId;
use tackroom_flow::Rig;
use tackroom_host::{Host, Lock, Shell, Site};

use crate::{Error, Home, Machine, Result};

/// It goes when it is dropped, and with it the agent's own record of what it was asked.
#[derive(Debug)]
pub(crate) struct Yard {
    pub(crate) workspace: PathBuf,
    /// The agent's own folder, where calls come one at a time.
    pub(crate) private: PathBuf,
    scratch: PathBuf,
    home: Home,
    // Fields are dropped in order, so the folder is deleted while it is still ours.
    _dir: Swept,
    lock: Lock,
}

/// A folder that is deleted however its use ends.
#[derive(Debug)]
pub(crate) struct Swept(pub(crate) PathBuf);

impl Yard {
    /// A new one in the state folder, or the one `at` a path that a tape knows.
    pub(crate) async fn open(machine: &Machine, at: Option<&Path>) -> Result<Self> {
        let home = Home::open(&machine.state)?;
        let (dir, lock) = match at {
            Some(dir) => (dir.to_owned(), Lock::acquire(dir).await.map_err(unusable)?),
            None => home.yard(&(machine.new_id)()).await?,
        };
        let dir = Swept(dir);
        let [workspace, scratch, private] = lay_out(&dir.0).map_err(Error::writing(&dir.0))?;
        Ok(Self { workspace, private, scratch, home, _dir: dir, lock })
    }

    /// One that works in the empty workspace, in the sandbox of the project at `checkout`.
    pub(crate) fn shell(&self, host: &Host, checkout: &Path, rig: &Rig) -> Result<Shell> {
        let Self { workspace, scratch, .. } = self;
        let site =
            Site { workspace, checkout, state: self.home.path(), scratch, sandbox: &rig.sandbox };
        Shell::new(&host.clone().holding(&self.lock), site).map_err(unusable)
    }

    /// The agent's own folder for one of several calls side by side: its files have fixed names.
    pub(crate) fn apart(&self, call: &RunId) -> std::io::Result<Swept> {
        let folder = self.private.join(call.as_str());
        std::fs::create_dir(&folder).map(|()| Swept(folder))
    }
}

/// Makes an empty workspace, a scratch folder and the agent's own folder, named as tapes know them.
pub(crate) fn lay_out(yard: &Path) -> std::io::Result<[PathBuf; 3]> {
    let folders = ["empty", "scratch", "agent"].map(|name| yard.join(name));
    folders.iter().try_for_each(std::fs::create_dir_all).map(|()| folders.clone())
}

fn unusable(why: impl ToString) -> Error {
    Error::Unusable(why.to_string())
}

impl Drop for Swept {
    fn drop(&mut self) {
        // What is left is swept up by the next eval.
        std::fs::remove_dir_all(&self.0).ok();
    }
}
