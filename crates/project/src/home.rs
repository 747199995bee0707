//! The machine that we run on, and where our state lies on it.

use std::fs::{DirBuilder, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tackroom_core::RunId;
use tackroom_flow::Folders;
use tackroom_hook::Shelf;
use tackroom_host::git::Repository;
use tackroom_host::{Host, Lock};
use tackroom_store::{Address, Identity, Store};

use crate::{Error, Result};

pub(crate) const DATABASE: &str = "TACKROOM_DB";

/// All that a command takes from outside, so that nothing below reads it for itself.
#[derive(Clone, Debug)]
pub struct Machine {
    pub host: Host,
    /// The working directory.
    pub dir: PathBuf,
    /// The state folder, which may not exist yet.
    pub state: PathBuf,
    /// What other machines call this one.
    pub name: fn() -> String,
    pub clock: fn() -> Timestamp,
    pub new_id: fn() -> RunId,
}

impl Machine {
    /// The repository that the working directory is in.
    pub async fn repository(&self) -> Result<Repository> {
        Repository::discover(&self.host, &self.dir).await.map_err(Error::invalid)
    }

    /// The Postgres database that takes the place of the state folder's SQLite file, if any.
    pub(crate) fn database(&self) -> Result<Option<Address>> {
        let address = self.host.environment().get(DATABASE).map(str::parse).transpose();
        address.map_err(|error| Error::invalid(format!("{DATABASE} cannot be used: {error}")))
    }
}

/// The state folder, which only its owner can enter.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            // A folder that others share, such as /tmp, is not ours to close.
            let mode = std::fs::metadata(path)?.permissions().mode();
            if mode & 0o1000 != 0 {
                return Err(std::io::Error::other(
                    "it is a shared folder; set TACKROOM_HOME to one of our own",
                ));
            }
            if mode & 0o077 != 0 {
                std::fs::set_permissions(path, Permissions::from_mode(0o700))?;
            }
            path.canonicalize()
        };
        let home = open().map(Self).map_err(Error::writing(path))?;
        // Here, so that snapshots expire even where the hooks have been taken out.
        Shelf::new(home.path()).sweep(Timestamp::now());
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) async fn store(&self, machine: &Machine) -> Result<Store> {
        Ok(match machine.database()? {
            Some(address) => Store::connect(&address, self.identity(machine)?).await?,
            None => Store::open(&self.store_file()).await?,
        })
    }

    pub(crate) fn store_file(&self) -> PathBuf {
        self.0.join("store.db")
    }

    /// A shared store knows a machine by its state folder, which outlasts a change of its name.
    fn identity(&self, machine: &Machine) -> Result<Identity> {
        let path = self.0.join("machine");
        let read = || {
            if !path.exists() {
                let mut new = tempfile::NamedTempFile::new_in(&self.0)?;
                write!(new, "{}", (machine.new_id)())?;
                new.as_file().sync_all()?;
                match new.persist_noclobber(&path) {
                    Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error)?,
                    _ => {}
                }
            }
            std::fs::read_to_string(&path)
        };
        let id = read().map_err(Error::writing(&path))?.trim().to_owned();
        Ok(Identity { id, name: (machine.name)() })
    }

    pub(crate) fn folders(&self, run: &RunId) -> Folders {
        Folders { state: self.0.clone(), run: self.0.join("runs").join(run.as_str()) }
    }

    pub(crate) fn worktree(&self, run: &RunId) -> PathBuf {
        self.0.join("worktrees").join(run.as_str())
    }

    pub(crate) fn yard_of(&self, id: &RunId) -> PathBuf {
        self.0.join("evals").join(id.as_str())
    }

    /// A new folder for an eval's trials, held by a lock. Folders of evals that died are removed.
    pub(crate) async fn yard(&self, id: &RunId) -> Result<(PathBuf, Lock)> {
        let yards = self.0.join("evals");
        for yard in std::fs::read_dir(&yards).into_iter().flatten().flatten() {
            // One that was made a moment ago may not have its lock yet.
            let age = yard
                .metadata()
                .and_then(|found| found.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age.as_secs() > 60) && Lock::owner(&yard.path()).is_none() {
                std::fs::remove_dir_all(yard.path()).ok();
            }
        }
        let dir = self.yard_of(id);
        let lock = Lock::acquire(&dir).await.map_err(|error| Error::Unusable(error.to_string()))?;
        Ok((dir, lock))
    }

    /// The run whose worktree `dir` is in.
    pub(crate) fn run_at(&self, dir: &Path) -> Option<RunId> {
        Some(RunId::new(dir.strip_prefix(self.0.join("worktrees")).ok()?.iter().next()?.to_str()?))
    }

    pub(crate) fn frozen(&self, run: &RunId, hash: &str) -> PathBuf {
        self.folders(run).run.join("harness").join(hash)
    }
}
