//! An agent's CLI in the place of a conversation's model.

use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use tackroom_chat::{Interpretation, Interpreter, Prompt, Silence};
use tackroom_flow::Rig;
use tackroom_host::{Shell, Site};
use tokio::sync::Semaphore;

use crate::{Home, Machine};

/// Each call is a process of some hundred megabytes.
const AT_ONCE: usize = 8;

#[derive(Debug)]
pub(super) struct StandIn {
    rig: Rig,
    machine: Machine,
    root: PathBuf,
    places: Semaphore,
}

/// Deletes a folder however its call ends.
struct Swept(PathBuf);

impl StandIn {
    pub(super) fn new(rig: Rig, machine: Machine, root: &Path) -> Self {
        Self { rig, machine, root: root.to_owned(), places: Semaphore::new(AT_ONCE) }
    }

    /// It works in an empty folder, which goes afterwards with the agent's own record of the talk.
    async fn consult(
        &self,
        prompt: Prompt<'_>,
    ) -> Result<Interpretation, Box<dyn std::error::Error + Send + Sync>> {
        self.rig.grader.available(&self.machine.host)?;
        let _place = self.places.acquire().await?;
        let home = Home::open(&self.machine.state)?;
        let (yard, lock) = home.yard(&(self.machine.new_id)()).await?;
        let [workspace, scratch, private] =
            ["workspace", "scratch", "private"].map(|name| yard.join(name));
        let _swept = Swept(yard);
        [&workspace, &private].into_iter().try_for_each(std::fs::create_dir)?;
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
