//! The runner's supervisors, which wait for the next command when their own has ended.
//!
//! Loading our program costs several times what a small command does.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::lifeline::{self, Descriptors};
use crate::role::OwnProgram;

/// Holds no more than were ever busy at once.
#[derive(Debug)]
pub(crate) struct Pool {
    pub(crate) own_program: OwnProgram,
    idle: Mutex<Vec<Supervisor>>,
}

impl Pool {
    pub(crate) fn new(own_program: OwnProgram) -> Self {
        Self { own_program, idle: Mutex::default() }
    }

    /// A supervisor that has been sent `descriptors`, and has no other command.
    pub(super) fn engage(&self, descriptors: Descriptors) -> io::Result<Supervisor> {
        while let Some(supervisor) = self.next_idle() {
            if lifeline::send_descriptors(&supervisor.desk, &descriptors).is_ok() {
                return Ok(supervisor);
            }
            // It has ended since, or takes no more commands.
            supervisor.dismiss()?;
        }
        let (desk, far_end) = UnixStream::pair()?;
        lifeline::send_descriptors(&desk, &descriptors)?;
        let mut command = self.own_program.supervisor();
        command.stdin(OwnedFd::from(far_end)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Supervisor { process: command.spawn()?, desk })
    }

    /// Takes back a supervisor that has reported the end of its command.
    pub(super) fn release(&self, supervisor: Supervisor) {
        self.idle().push(supervisor);
    }

    fn next_idle(&self) -> Option<Supervisor> {
        self.idle().pop()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Supervisor>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    /// They would end by themselves, but `time` counts only children that were waited for.
    fn drop(&mut self) {
        self.idle().drain(..).for_each(|supervisor| drop(supervisor.dismiss()));
    }
}

#[derive(Debug)]
pub(super) struct Supervisor {
    process: Child,
    /// Where it is handed commands. It ends when this closes.
    desk: UnixStream,
}

impl Supervisor {
    /// For one that has no tree left to end, or is dead already.
    pub(super) fn dismiss(mut self) -> io::Result<ExitStatus> {
        self.process.kill()?;
        self.process.wait()
    }
}
