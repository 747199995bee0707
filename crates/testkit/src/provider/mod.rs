//! A scripted model on loopback that speaks the three model APIs and records what it is asked.

mod anthropic;
mod chat;
mod received;
mod reply;
mod responses;
mod wire;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use tackroom_host::Environment;

pub use received::{Api, Received};
pub use reply::Reply;

use crate::Scratch;
use crate::loopback::Loopback;

/// Serves until it is dropped.
#[derive(Debug)]
pub struct Provider {
    received: Arc<Mutex<Vec<Received>>>,
    server: Loopback,
}

type Answer = dyn FnMut(&Received) -> Reply + Send;

#[derive(Clone)]
struct Model {
    answer: Arc<Mutex<Answer>>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Provider {
    /// The key that [`Provider::configure`] gives to both CLIs.
    pub const KEY: &str = "loopback-key-5f1c9a7e3b";

    /// Gives these replies in order, and after them an error that no client retries.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::answering(move |_| {
            replies.next().unwrap_or_else(|| {
                Reply::error(400)
                    .saying("the script has no more replies")
                    .header("x-should-retry", "false")
            })
        })
    }

    pub fn answering(answer: impl FnMut(&Received) -> Reply + Send + 'static) -> Self {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let model = Model { answer: Arc::new(Mutex::new(answer)), received: received.clone() };
        Self { received, server: Loopback::serve(Router::new().fallback(serve).with_state(model)) }
    }

    /// `http://127.0.0.1:PORT`, without `/v1`.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The model calls so far, oldest first.
    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// Points the real `claude` and `codex` here, as a user would, and at nothing else.
    pub fn configure(&self, scratch: &Scratch, environment: Environment) -> Environment {
        self.configure_codex(scratch, self.configure_claude(scratch, environment))
    }

    pub fn configure_claude(&self, scratch: &Scratch, environment: Environment) -> Environment {
        environment
            .with("CLAUDE_CONFIG_DIR", scratch.home().join(".claude"))
            .with("ANTHROPIC_BASE_URL", self.url())
            .with("ANTHROPIC_API_KEY", Self::KEY)
            .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    }

    /// Writes `CODEX_HOME/config.toml`.
    pub fn configure_codex(&self, scratch: &Scratch, environment: Environment) -> Environment {
        let home = scratch.home().join(".codex");
        let config = format!(
            r#"model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.loopback]
name = "loopback"
base_url = "{}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
"#,
            self.url()
        );
        std::fs::create_dir_all(&home).unwrap();
        std::fs::write(home.join("config.toml"), config).unwrap();
        environment.with("CODEX_HOME", home).with("OPENAI_API_KEY", Self::KEY)
    }
}

async fn serve(State(model): State<Model>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Some(api) = Api::at(head.uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    if head.method != Method::POST {
        // This is how codex learns that there is no WebSocket here.
        return StatusCode::UPGRADE_REQUIRED.into_response();
    }
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let received = Received::new(api, &head, &body);
    let number = {
        let mut all = model.received.lock().unwrap();
        all.push(received.clone());
        all.len()
    };
    let reply = model.answer.lock().unwrap()(&received);
    wire::respond(&received, number, reply).await
}
