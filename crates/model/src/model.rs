//! One model, wherever its replies come from.

use std::sync::Arc;

use crate::remote::Remote;
use crate::script::Script;
use crate::{Answer, Failure, Question};

/// Assumed where the user gives none and the provider's list has none.
const CONTEXT_WINDOW: u32 = 128_000;

/// The longest reply by default. Some models in use refuse to be asked for more.
const MAX_TOKENS: u32 = 16_384;

/// Cheap to clone. Clones of a script share their place in it.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) Replies);

#[derive(Clone, Debug)]
pub(crate) enum Replies {
    Remote(Arc<Remote>),
    Script(Arc<Script>),
}

impl Model {
    /// The same model behind a gateway. `base` is given the provider's base URL, and names the one
    /// to call in its place. A script stays as it is.
    #[must_use]
    pub fn through(&self, base: impl FnOnce(&str) -> String, sends_key: bool) -> Self {
        let Replies::Remote(remote) = &self.0 else { return self.clone() };
        let mut remote = Remote::clone(remote);
        remote.endpoint.reroute(base, sends_key);
        Self(Replies::Remote(remote.into()))
    }

    /// What the trace calls it.
    pub fn name(&self) -> String {
        match &self.0 {
            Replies::Remote(remote) => remote.name.clone(),
            Replies::Script(script) => script.name(),
        }
    }

    /// The variable that holds its key.
    pub fn key_variable(&self) -> Option<&str> {
        match &self.0 {
            Replies::Remote(remote) => remote.endpoint.key_env.as_deref(),
            Replies::Script(_) => None,
        }
    }

    /// Says what would answer, or why nothing can, without using the network.
    pub fn ready(&self) -> Result<String, String> {
        match &self.0 {
            Replies::Remote(remote) => remote.ready(),
            Replies::Script(script) => Ok(format!("the script {}", script.file.display())),
        }
    }

    /// Whether its cost can be known. If not, says how to give it a price.
    pub fn priced(&self) -> Result<(), String> {
        match &self.0 {
            Replies::Remote(remote) => remote.priced(),
            Replies::Script(_) => Ok(()),
        }
    }

    /// How many tokens a question and its answer may hold together.
    pub fn context_window(&self) -> u32 {
        match &self.0 {
            Replies::Remote(remote) => remote.context_window().unwrap_or(CONTEXT_WINDOW),
            Replies::Script(_) => CONTEXT_WINDOW,
        }
    }

    /// The most tokens in one answer.
    pub fn max_tokens(&self) -> u32 {
        let given = match &self.0 {
            Replies::Remote(remote) => remote.max_tokens,
            Replies::Script(_) => None,
        };
        given.unwrap_or_else(|| MAX_TOKENS.min(self.context_window().div_ceil(4)))
    }

    /// One call. `alive` is called as the answer arrives. Dropping the future ends the call.
    pub async fn ask(
        &self,
        question: &Question<'_>,
        alive: impl Fn() + Send,
    ) -> Result<Answer, Failure> {
        match &self.0 {
            Replies::Remote(remote) => remote.ask(question, self.max_tokens(), alive).await,
            Replies::Script(script) => script.answer(question),
        }
    }
}
