//! An agent's CLI in the place of a conversation's model.

use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use tackroom_chat::{Interpretation, Interpreter, Prompt, Silence};
use tackroom_flow::Rig;
use tackroom_host::{Lock, Shell, Site};
use tokio::sync::Semaphore;

use crate::{Home, Machine};

/// Each call is a process of some hundred megabytes.
const AT_ONCE: usize = 8;

#[derive(Debug)]
pub(super) struct StandIn {
    rig: Rig,
    machine: Machine,
    root: PathBuf,
    /// A trial's own folder. Its calls come one at a time, and its tape knows that path.
    trial: Option<PathBuf>,
    places: Semaphore,
}

/// Deletes a folder however its call ends.
struct Swept(PathBuf);

impl StandIn {
    pub(super) fn new(rig: Rig, machine: Machine, root: &Path, trial: Option<&Path>) -> Self {
        let (root, trial) = (root.to_owned(), trial.map(Path::to_owned));
        Self { rig, machine, root, trial, places: Semaphore::new(AT_ONCE) }
    }

    /// It works in an empty folder, which goes afterwards with the agent's own record of the talk.
    async fn consult(
        &self,
        prompt: Prompt<'_>,
    ) -> Result<Interpretation, Box<dyn std::error::Error + Send + Sync>> {
        self.rig.grader.available(&self.machine.host)?;
        let _place = self.places.acquire().await?;
        let home = Home::open(&self.machine.state)?;
        let (yard, lock) = match &self.trial {
            Some(trial) => (trial.clone(), Lock::acquire(trial).await?),
            None => home.yard(&(self.machine.new_id)()).await?,
        };
        let _swept = Swept(yard.clone());
        let [workspace, scratch, private] = lay_out(&yard)?;
        let (checkout, state, sandbox) = (&self.root, home.path(), &self.rig.sandbox);
        let site = Site { workspace: &workspace, checkout, state, scratch: &scratch, sandbox };
        let shell = Shell::new(&self.machine.host.clone().holding(&lock), site)?;
        let consulted =
            self.rig.consult(prompt.flattened(), prompt.schema.clone(), &shell, &private).await;
        Ok(Interpretation {
            output: consulted.reply.map_err(Silence::Down),
            spent: consulted.spent,
        })
    }
}

/// Makes an empty workspace, a scratch folder and the agent's own folder, named as tapes know them.
pub(crate) fn lay_out(yard: &Path) -> std::io::Result<[PathBuf; 3]> {
    let folders = ["empty", "scratch", "agent"].map(|name| yard.join(name));
    folders.iter().try_for_each(std::fs::create_dir_all).map(|()| folders.clone())
}

impl Drop for Swept {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).ok();
    }
}

impl Interpreter for StandIn {
    fn interpret<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Interpretation> {
        Box::pin(async move {
            let down = |why| Interpretation { output: Err(Silence::Down(why)), spent: Vec::new() };
            self.consult(prompt).await.unwrap_or_else(|error| down(error.to_string()))
        })
    }
}
