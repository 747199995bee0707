//! An agent's CLI in the place of a conversation's model.

use std::path::{Path, PathBuf};

use futures::future::BoxFuture;
use tackroom_chat::{Interpretation, Interpreter, Prompt, Silence};
use tackroom_flow::Rig;
use tackroom_host::{Host, Shell, Site};
use tokio::sync::Semaphore;

/// Each call is a process of some hundred megabytes.
const AT_ONCE: usize = 8;

#[derive(Debug)]
pub(super) struct StandIn {
    rig: Rig,
    host: Host,
    root: PathBuf,
    state: PathBuf,
    places: Semaphore,
}

impl StandIn {
    pub(super) fn new(rig: Rig, host: &Host, root: &Path, state: &Path) -> Self {
        let (host, root, state) = (host.clone(), root.to_owned(), state.to_owned());
        Self { rig, host, root, state, places: Semaphore::new(AT_ONCE) }
    }

    /// It works in an empty folder that is deleted afterwards, with its own record of the talk.
    async fn consult(
        &self,
        prompt: Prompt<'_>,
    ) -> Result<Interpretation, Box<dyn std::error::Error + Send + Sync>> {
        self.rig.grader.available(&self.host)?;
        let _place = self.places.acquire().await?;
        let folder = tempfile::Builder::new().prefix("chat-").tempdir_in(&self.state)?;
        let [workspace, scratch, private] =
            ["workspace", "scratch", "private"].map(|name| folder.path().join(name));
        [&workspace, &private].into_iter().try_for_each(std::fs::create_dir)?;
        let (checkout, state, sandbox) = (&self.root, &self.state, &self.rig.sandbox);
        let shell = Shell::new(
            &self.host,
            Site { workspace: &workspace, checkout, state, scratch: &scratch, sandbox },
        )?;
        let consulted =
            self.rig.consult(prompt.flattened(), prompt.schema.clone(), &shell, &private).await;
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
