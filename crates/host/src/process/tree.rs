//! A command and every process that descends from it, as their supervisor sees them.

use std::io;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::Exit;

/// How long to wait for processes that outlast SIGKILL: another user's, or one stuck on a disk.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Tree {
    /// The command, which leads a process group.
    leader: Pid,
    exit: Option<Exit>,
    childless: bool,
    last_death: Instant,
}

impl Tree {
    /// Makes this process the parent of any descendant whose own parent dies, where that can be done.
    pub(super) fn adopt_orphans() -> io::Result<()> {
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(())
    }

    pub(super) fn new(leader: Pid) -> Self {
        Self { leader, exit: None, childless: false, last_death: Instant::now() }
    }

    pub(super) fn leader(&self) -> Pid {
        self.leader
    }

    /// Signals the command's group, as a terminal would.
    pub(super) fn signal(&self, signal: Signal) {
        // This fails only if there is nobody left whom we may signal.
        let _ = process::kill_process_group(self.leader, signal);
    }

    /// Collects the dead. Says how the command ended, once it has.
    pub(super) fn reap(&mut self) -> Option<Exit> {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    self.last_death = Instant::now();
                    if pid == self.leader {
                        let signal = status.terminating_signal().map(Exit::Signal);
                        self.exit = self.exit.or(signal).or(status.exit_status().map(Exit::Code));
                    }
                }
                unreaped => {
                    self.childless = unreaped.is_err();
                    return self.exit;
                }
            }
        }
    }

    /// Kills whatever is left, and waits for it. False if some process outlasted that.
    pub(super) fn end(mut self) -> bool {
        if !cfg!(target_os = "linux") {
            listed_by_ps().into_iter().for_each(kill);
        }
        self.signal(Signal::KILL);
        self.last_death = Instant::now();
        self.reap();
        // Each death hands us the dead process's children, until there are none.
        while !self.childless && self.last_death.elapsed() < PATIENCE {
            children().into_iter().for_each(kill);
            std::thread::sleep(Duration::from_millis(1));
            self.reap();
        }
        self.childless
    }
}

/// Kills the process and its group: a group goes at one stroke, however fast its members fork.
fn kill(pid: Pid) {
    if let Some(group) =
        process::getpgid(Some(pid)).ok().filter(|&group| group != process::getpgrp())
    {
        let _ = process::kill_process_group(group, Signal::KILL);
    }
    let _ = process::kill_process(pid, Signal::KILL);
}

/// Our own children, whose ids cannot pass to a stranger before we have reaped them.
fn children() -> Vec<Pid> {
    let us = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // `PID (NAME) STATE PARENT …`, where a process may put anything in its name.
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        (after_name.split(|&byte| byte == b' ').nth(2)? == us.as_bytes()).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// Without a subreaper, the most that can be found: our session, and what descends from it.
fn listed_by_ps() -> Vec<Pid> {
    let us = process::getpid();
    let listing =
        std::process::Command::new("/bin/ps").args(["-Ao", "pid=", "-o", "ppid="]).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    descendants(&String::from_utf8_lossy(&listing), |pid| {
        pid != us && process::getsid(Some(pid)) == Ok(us)
    })
}

/// The roots in a table of `PID PARENT` lines, and all below them.
fn descendants(table: &str, is_root: impl Fn(Pid) -> bool) -> Vec<Pid> {
    let row = |line: &str| {
        let mut ids = line.split_whitespace().map(|id| Pid::from_raw(id.parse().ok()?));
        ids.next()?.zip(ids.next()?)
    };
    let (mut found, mut rest): (Vec<_>, Vec<_>) =
        table.lines().filter_map(row).partition(|&(pid, _)| is_root(pid));
    let mut visited = 0;
    while let Some(&(pid, _)) = found.get(visited) {
        found.extend(rest.extract_if(.., |(_, parent)| *parent == pid));
        visited += 1;
    }
    found.into_iter().map(|(pid, _)| pid).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_yields_the_roots_and_their_descendants_in_any_order() {
        let table = "  1  0\n 12 31\n 20  1\n 30  1\n 31 30\n 40 20\n";
        let found = descendants(table, |pid| pid.as_raw_pid() == 30);
        assert_eq!(found.into_iter().map(Pid::as_raw_pid).collect::<Vec<_>>(), [30, 31, 12]);
    }
}
