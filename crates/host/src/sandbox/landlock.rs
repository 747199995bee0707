//! The sandbox on Linux.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

/// The first version that can deny truncation. Before it, any file could be emptied.
const REQUIRED: ABI = ABI::V3;

/// `/dev/stdout` and its kin need no rule: they lead to pipes, which Landlock does not govern.
const DEVICES: [&str; 8] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

fn denying_writes() -> Result<Ruleset, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(REQUIRED))
}

pub(super) fn probe() -> Result<String, String> {
    let ruleset =
        denying_writes().map_err(|_| "it takes Linux 6.2 or later with Landlock enabled")?;
    Ok(match ruleset.scope(Scope::Signal) {
        Ok(_) => "Landlock, for writes and signals".into(),
        Err(_) => "Landlock, for writes (for signals it takes Linux 6.12)".into(),
    })
}

/// Confines the calling thread for good, and with it the command if started from there.
pub(crate) fn confine(program: &OsStr, writable: &[PathBuf]) -> io::Result<Command> {
    restrict(writable).map_err(|error| io::Error::other(format!("the sandbox failed: {error}")))?;
    // With either of these, root could read the keys in another process's environment after all.
    let prying = CapabilitySet::SYS_ADMIN | CapabilitySet::PERFMON;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(prying);
    }
    set_capabilities(None, sets)?;
    Ok(Command::new(program))
}

fn restrict(writable: &[PathBuf]) -> Result<(), RulesetError> {
    // A device node of one's own making would be a way to any disk.
    let ordinary = AccessFs::from_write(REQUIRED) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    denying_writes()?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(DEVICES.map(Path::new), AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(writable, ordinary))?
        .set_compatibility(CompatLevel::HardRequirement)
        .restrict_self()
        .map(drop)
}
