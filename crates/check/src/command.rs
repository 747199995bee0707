//! Runs a command on a tree, once: the checks `run` and `tests`.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tackroom_core::{TreeId, text};
use tackroom_host::Exit;
use tackroom_host::git::Desk;

use crate::Evidence;
use crate::ruling::{Objection, Ruling, refuse};

/// The project's tests do not depend on a step's inputs, so all steps share their results.
pub(crate) const NO_INPUTS: &str = "";

const MAX_LOG_BYTES: usize = 8 << 10;

/// The results of commands, by tree, command, inputs and the strays that were set aside.
#[derive(Debug, Default)]
pub struct Memo(Mutex<HashMap<Key, Ran>>);

type Key = (TreeId, String, String, Vec<PathBuf>);

impl Memo {
    /// For when a step may have written: ignored files can change a result too.
    pub fn forget(&self) {
        self.results().clear();
    }

    fn results(&self) -> MutexGuard<'_, HashMap<Key, Ran>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Ran {
    script: String,
    pub(crate) exit: Exit,
    log: String,
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", text::headline(&self.script, 120), self.exit)?;
        if self.log.is_empty() { Ok(()) } else { write!(f, "\n{}", self.log) }
    }
}

pub(crate) async fn passes(script: &str, inputs: &str, evidence: &Evidence<'_>) -> Ruling {
    passes_on(evidence.after, script, inputs, evidence).await
}

/// The tests must also pass without the ignored files that only the agent's work has put there.
pub(crate) async fn tests_pass(script: &str, evidence: &Evidence<'_>) -> Ruling {
    let log = passes(script, NO_INPUTS, evidence).await?;
    let strays = match evidence.desk {
        Desk::Checkout(_) => Vec::new(),
        desk => desk.open().await?.strays().await?,
    };
    if strays.is_empty() {
        return Ok(log);
    }
    let names: Vec<_> = strays.iter().map(|path| path.display().to_string()).collect();
    let ran = run_without(strays, evidence.after, script, NO_INPUTS, evidence).await?;
    if ran.exit.success() {
        return Ok(log);
    }
    let advice = "The tests fail without these paths. Git ignores them, so no commit will hold \
                  them. Move what the tests need to a path that is not ignored (editing .gitignore \
                  does not help in this run), or delete it and have `setup` or an earlier check \
                  produce it:";
    match refuse(advice, &names) {
        Err(Objection::Fail(list)) => Err(Objection::Fail(format!("{list}\nWithout them, {ran}"))),
        other => other.map(|()| log),
    }
}

pub(crate) async fn passes_on(
    tree: &TreeId,
    script: &str,
    inputs: &str,
    evidence: &Evidence<'_>,
) -> Ruling {
    let ran = run_on(tree, script, inputs, evidence).await?;
    if ran.exit.success() {
        return Ok(ran.to_string());
    }
    if !ran.exit.could_not_start() {
        return Err(Objection::Fail(ran.to_string()));
    }
    // A missing program is the machine's fault, and a deleted script the agent's.
    if tree != evidence.before
        && !matches!(evidence.desk, Desk::Checkout(_))
        && run_on(evidence.before, script, inputs, evidence).await?.exit != ran.exit
    {
        return Err(Objection::Fail(format!("Your change keeps this from starting.\n{ran}")));
    }
    Err(Objection::Error(format!(
        "The command cannot start. Mend it, or install what it needs with `setup`.\n{ran}"
    )))
}

/// The workspace is lent for the while, so that nothing the command writes counts as a change.
pub(crate) async fn run_on(
    tree: &TreeId,
    script: &str,
    inputs: &str,
    evidence: &Evidence<'_>,
) -> Result<Ran, Objection> {
    run_without(Vec::new(), tree, script, inputs, evidence).await
}

/// `strays` are none, or all of the workspace's; `tree` is then the workspace's own.
async fn run_without(
    strays: Vec<PathBuf>,
    tree: &TreeId,
    script: &str,
    inputs: &str,
    evidence: &Evidence<'_>,
) -> Result<Ran, Objection> {
    let &Evidence { desk, shell, memo, .. } = evidence;
    let hides = !strays.is_empty();
    let key = (tree.clone(), script.to_owned(), inputs.to_owned(), strays);
    if let Some(ran) = memo.results().get(&key) {
        return Ok(ran.clone());
    }
    let run = async || {
        shell.logged(script).output().await.map_err(|error| {
            Objection::Error(format!("cannot start `{}`: {error}", text::headline(script, 120)))
        })
    };
    let output = if matches!(desk, Desk::Checkout(_)) && tree == evidence.after {
        run().await?
    } else {
        let workspace = desk.open().await?;
        let lent = if hides {
            workspace.lend_without_strays(tree).await
        } else {
            workspace.lend(evidence.after, tree).await
        };
        let output = match lent {
            Ok(()) => run().await,
            Err(error) => Err(error.into()),
        };
        workspace.take_back().await?;
        output?
    };
    let log = text::clip(output.log.trim_end(), MAX_LOG_BYTES).into_owned();
    let ran = Ran { script: script.to_owned(), exit: output.exit, log };
    if !ran.exit.could_not_start() {
        memo.results().insert(key, ran.clone());
    }
    Ok(ran)
}
