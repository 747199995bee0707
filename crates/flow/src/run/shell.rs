//! How a step's commands are started, and what they are told.

use std::path::Path;

use serde_json::Value;
use tackroom_core::Digest;
use tackroom_host::{Command, Shell};

use super::driver::Driver;
use super::error::Halt;
use crate::definition::{Step, as_text, variable};

/// Linux refuses to start a program with a variable of 128 KiB, and macOS with 1 MiB in all.
const MAX_VARIABLE_BYTES: usize = 100_000;

impl<'a> Driver<'a> {
    /// The shell for a step's `prepare`, `run` and checks, which are given `output` too.
    pub(super) fn step_shell(
        &self,
        step: &Step,
        inputs: &Value,
        output: Option<&Value>,
    ) -> Result<Shell, Halt> {
        for (name, value) in inputs.as_object().into_iter().flatten() {
            let name = variable(name);
            let is_no_letter = |c: char| !c.is_ascii_alphanumeric() && c != '_';
            let mut words = step.scripts().flat_map(|script| script.split(is_no_letter));
            if as_variable(value).is_none() && words.any(|word| word == name) {
                return Err(Halt::error(format!(
                    "step `{}` uses ${name}, but a variable holds at most {MAX_VARIABLE_BYTES} bytes and no NUL: \
                     read this input from the file $TACKROOM_INPUTS",
                    step.id
                )));
            }
        }
        let shell = self.shell_in(self.state().depth(), &step.folder, inputs)?;
        match output {
            Some(output) => Ok(shell.with_var("TACKROOM_OUTPUT", self.hand_out(output)?)),
            None => Ok(shell),
        }
    }

    /// The shell for commands of the flow at `depth` whose scripts are in `folder`.
    pub(super) fn shell_in(
        &self,
        depth: usize,
        folder: &Path,
        inputs: &Value,
    ) -> Result<Shell, Halt> {
        let shell = (self.shell_at(depth))
            .with_var("TACKROOM_STEP", folder)
            .with_var("TACKROOM_INPUTS", self.hand_out(inputs)?);
        let variables = inputs.as_object().into_iter().flatten();
        let variables =
            variables.filter_map(|(name, value)| Some((variable(name), as_variable(value)?)));
        Ok(variables.fold(shell, |shell, (name, text)| shell.with_var(name, text)))
    }

    /// The shell for all that works in the flow at `depth`.
    pub(super) fn shell_at(&self, depth: usize) -> Shell {
        self.shell.with_var("TACKROOM_BASE", self.state().base(self.level(depth).1).0.as_str())
    }

    /// `shell` with the step's access. If that is to write, earlier results no longer hold.
    pub(super) fn working_shell(&self, step: &Step, shell: Shell) -> Shell {
        if !step.may_write() {
            return shell.read_only();
        }
        self.memo.forget();
        shell
    }

    /// A file that holds `value` until the run stops.
    fn hand_out(&self, value: &Value) -> Result<std::path::PathBuf, Halt> {
        let json = value.to_string();
        let path = self.run.folders.inputs().join(format!("{}.json", &Digest::of(&json)[..16]));
        let written = std::fs::create_dir_all(self.run.folders.inputs())
            .and_then(|()| std::fs::write(&path, json));
        written
            .map_err(|error| Halt::error(format!("cannot write {}: {error}", path.display())))?;
        Ok(path)
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub(super) async fn require(
        &self,
        what: &str,
        command: Command,
        step: Option<&'a Step>,
    ) -> Result<String, Halt> {
        let output =
            self.bounded(step, command.timeout(self.limits(step).check()).output()).await?;
        match output {
            Ok(output) if output.exit.success() => Ok(output.stdout),
            Ok(output) => Err(Halt::error(format!(
                "{what} failed ({})\n\n{}",
                output.exit,
                output.log.trim_end()
            ))),
            Err(error) => Err(Halt::error(format!("{what} could not start: {error}"))),
        }
    }
}

fn as_variable(value: &Value) -> Option<String> {
    Some(as_text(value)).filter(|text| text.len() <= MAX_VARIABLE_BYTES && !text.contains('\0'))
}
