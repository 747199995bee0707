//! An agent's CLI in the place of a conversation's model.

use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use tackroom_chat::{Interpretation, Interpreter, Prompt, Silence};
use tackroom_flow::Rig;
use tokio::sync::Semaphore;

use crate::Machine;
use crate::yard::Yard;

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

impl StandIn {
    pub(super) fn new(rig: Rig, machine: Machine, root: &Path, trial: Option<&Path>) -> Self {
        let (root, trial) = (root.to_owned(), trial.map(Path::to_owned));
        Self { rig, machine, root, trial, places: Semaphore::new(AT_ONCE) }
    }

    async fn consult(
        &self,
        prompt: Prompt<'_>,
    ) -> Result<Interpretation, Box<dyn std::error::Error + Send + Sync>> {
        self.rig.grader.available(&self.machine.host)?;
        let _place = self.places.acquire().await?;
        let yard = Yard::open(&self.machine, self.trial.as_deref()).await?;
        let shell = yard.shell(&self.machine.host, &self.root, &self.rig)?;
        let (text, schema) = (prompt.flattened(), prompt.schema.clone());
        let consulted = self.rig.consult(text, schema, &shell, &yard.private).await;
        Ok(Interpretation {
            output: consulted.reply.map_err(Silence::Down),
            spent: consulted.spent,
        })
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
