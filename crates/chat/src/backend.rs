//! Whatever answers a tool call: the project's tools, a scenario's fixtures, or your own code.

use std::fmt;

use futures::future::BoxFuture;
use serde_json::json;
use tackroom_tool::{Call, Effect, Outcome, Purpose, Tool, Tools};

pub trait Backend: fmt::Debug + Send + Sync {
    /// The tools that use cases may name.
    fn tools(&self) -> Vec<&str>;

    /// The arguments that a tool cannot do without.
    fn needs(&self, _tool: &str) -> Vec<&str> {
        Vec::new()
    }

    /// An action that comes `again` may have happened already. Unless its key makes a repeat
    /// harmless, do nothing and answer with [`Effect::Unknown`].
    fn call<'a>(&'a self, tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Outcome>;
}

impl Backend for Tools {
    fn tools(&self) -> Vec<&str> {
        self.names().collect()
    }

    fn needs(&self, tool: &str) -> Vec<&str> {
        self.get(tool).into_iter().flat_map(Tool::needs).collect()
    }

    fn call<'a>(&'a self, name: &'a str, call: Call<'a>) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            match self.get(name) {
                Some(tool) => tool.call(call).await,
                None => absent(&call, format!("there is no tool `{name}` any more")),
            }
        })
    }
}

/// What comes of a call that nothing can take.
pub(crate) fn absent(call: &Call<'_>, detail: String) -> Outcome {
    let failure = json!({ "status": "fatal_error", "reasonCode": "misconfigured" });
    let may_have_arrived = matches!(call.purpose, Purpose::Act { again: true, .. });
    let effect = if may_have_arrived { Effect::Unknown } else { Effect::None };
    Outcome { effect, detail, ..Outcome::answered(failure) }
}
