//! One owner for a run's folder, and no new owner while the last one's processes live.
//!
//! Both promises rest on POSIX record locks, which belong to one process: the kernel frees them
//! when it dies and names it while it lives, and a daemon that inherits the descriptor holds none.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, Mode, OFlags, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid, fcntl_getlk};

/// Locked by the owner alone.
const OWNER_FILE: &str = "owner.lock";
/// Locked, shared, by each process that works for the owner.
const HOLD_FILE: &str = "processes.lock";
/// Supervisors need a moment. A git call that is filling a large worktree can need this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The folders that this process owns. Record locks do not keep two threads apart, and closing any
/// descriptor of a file frees them, so an owner file is opened only after a look in here.
static OWNED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn owned() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    OWNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Why a folder could not be locked. A `pid` is 0 for a process in another PID namespace.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error(
        "process {pid} is driving this run; wait for it, or stop it with `tackroom runs cancel`"
    )]
    Held { pid: u32 },
    #[error(
        "process {pid}, which this run started earlier, is still at work; end it and try again"
    )]
    Lingering { pid: u32 },
    #[error("cannot lock {}: {error}", dir.display())]
    Io { dir: PathBuf, error: io::Error },
}

/// Ownership of a run's folder, until this is dropped or the process dies.
#[derive(Debug)]
pub struct Lock {
    dir: PathBuf,
    file: Option<File>,
    hold: Hold,
}

impl Lock {
    /// Fails at once if a live process owns `dir`. Otherwise waits for a past owner's processes.
    pub async fn acquire(dir: &Path) -> Result<Self, LockError> {
        let failed = |error| LockError::Io { dir: dir.to_owned(), error };
        let lock = Self::claim(dir).map_err(failed)?.map_err(|pid| LockError::Held { pid })?;
        let started = Instant::now();
        while let Some(pid) = open(lock.hold.path()).and_then(|f| holder(&f)).map_err(failed)? {
            if started.elapsed() > PATIENCE {
                return Err(LockError::Lingering { pid });
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(lock)
    }

    /// The live owner. Asking takes no lock.
    pub fn owner(dir: &Path) -> Option<u32> {
        let dir = dir.canonicalize().ok()?;
        let owned = owned();
        if owned.contains(&dir) {
            return Some(std::process::id());
        }
        let file = File::open(dir.join(OWNER_FILE)).ok()?;
        holder(&file).ok()?
    }

    pub(crate) fn hold(&self) -> Hold {
        self.hold.clone()
    }

    /// The lock, or else the process that has it.
    fn claim(dir: &Path) -> io::Result<Result<Self, u32>> {
        std::fs::create_dir_all(dir)?;
        let dir = dir.canonicalize()?;
        let hold = Hold::new(dir.join(HOLD_FILE))?;
        let mut owned = owned();
        if owned.contains(&dir) {
            return Ok(Err(std::process::id()));
        }
        let file = open(&dir.join(OWNER_FILE))?;
        loop {
            match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => break,
                Err(Errno::AGAIN | Errno::ACCESS) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(pid) = holder(&file)? {
                return Ok(Err(pid));
            }
        }
        owned.insert(dir.clone());
        Ok(Ok(Self { dir, file: Some(file), hold }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut owned = owned();
        // Closed any later, it would free the lock of the next thread to claim the folder.
        self.file = None;
        owned.remove(&self.dir);
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

fn holder(file: &File) -> io::Result<Option<u32>> {
    let conflict = fcntl_getlk(file, &Flock::from(FlockType::WriteLock))?;
    Ok(conflict.map(|lock| Pid::as_raw(lock.pid).cast_unsigned()))
}

/// How a process that works for an owner makes the next owner wait for it.
#[derive(Clone, Debug)]
pub(crate) struct Hold(Arc<CStr>);

impl Hold {
    pub(crate) fn new(path: PathBuf) -> io::Result<Self> {
        Ok(Self(CString::new(path.into_os_string().into_vec())?.into()))
    }

    pub(crate) fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.0.to_bytes()))
    }

    /// Holds until the descriptor is closed.
    pub(crate) fn take(&self) -> io::Result<Option<OwnedFd>> {
        self.open(OFlags::CLOEXEC)
    }

    /// Holds until this process ends, whatever it executes. Safe to call between fork and exec.
    pub(crate) fn take_across_exec(&self) -> io::Result<()> {
        let _left_open = self.open(OFlags::empty())?.map(IntoRawFd::into_raw_fd);
        Ok(())
    }

    fn open(&self, flags: OFlags) -> io::Result<Option<OwnedFd>> {
        let file = match rustix::fs::open(&*self.0, OFlags::RDONLY | flags, Mode::empty()) {
            // The run's folder has been removed, so nobody is left to wait.
            Err(Errno::NOENT) => return Ok(None),
            opened => opened?,
        };
        fcntl_lock(&file, FlockOperation::LockShared)?;
        Ok(Some(file))
    }
}
