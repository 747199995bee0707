//! Tools against real servers on loopback and real commands.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod command;
mod http;
mod mcp;
mod servers;
mod settings;

use serde_json::{Value, json};
use tackroom_core::{Diagnostics, Source, yaml};
use tackroom_host::Host;
use tackroom_testkit::Scratch;
use tackroom_tool::{Call, Effect, Outcome, Purpose, Tools};

const ACT: Purpose = Purpose::Act { key: "key-1", again: false };
const ACT_AGAIN: Purpose = Purpose::Act { key: "key-1", again: true };

/// Some tools, in a scratch folder that is their project.
struct Rig {
    tools: Tools,
    scratch: Scratch,
}

impl Rig {
    fn new(settings: &str) -> Self {
        Self::load(settings).unwrap()
    }

    fn load(settings: &str) -> Result<Self, Diagnostics> {
        let scratch = Scratch::new();
        let environment = (scratch.environment().with("API_AUTH", "Bearer open-sesame\n"))
            .with("OPENAI_API_KEY", "for the model alone");
        let host = Host::new(environment, std::env::current_exe().unwrap());
        let specs = yaml::parse(&Source::new("tools.yaml", settings))?;
        Ok(Self { tools: Tools::new(&specs, &host, scratch.path(), &scratch.state())?, scratch })
    }

    async fn call(&self, tool: &str, purpose: Purpose<'_>, arguments: Value) -> Outcome {
        let (arguments, user) = (arguments.as_object().unwrap(), &json!({"id": "ü/1", "tier": 2}));
        let call = Call { arguments, user, conversation: "c 1", purpose };
        self.tools.get(tool).unwrap().call(call).await
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.scratch.path().join(name)).unwrap_or_default()
    }
}

fn gist(outcome: &Outcome) -> (Effect, &str) {
    (outcome.effect, outcome.envelope.reason_code.as_deref().unwrap_or("ok"))
}

/// Serves `app` on loopback until the test ends, and gives its URL.
async fn listen(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}
