//! What the scripted model is to do with one request, in no API's terms.

use std::time::Duration;

use serde_json::{Value, json};
use tackroom_core::Usage;

use super::Received;

#[derive(Clone, Debug)]
pub struct Reply {
    pub(super) steps: Vec<Step>,
    pub(super) status: u16,
    pub(super) code: Option<String>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) usage: Usage,
    pub(super) ending: Ending,
    pub(super) pace: Duration,
}

/// A piece of a reply, which may depend on which agent asks.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Part(Part),
    Shell(String),
    Patch(String),
    Output(Value),
}

#[derive(Clone, Debug)]
pub(super) enum Part {
    Reasoning(String),
    Text(String),
    Call { name: String, arguments: String },
    CustomCall { name: String, input: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Complete,
    TokenLimit,
    Disconnect,
    Stall,
}

impl Reply {
    /// What a reply uses, unless it is given other [`Reply::usage`].
    pub const USAGE: Usage = Usage { input: 1000, output: 100, cache_read: 0, cache_write: 0 };

    fn of(steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            steps: steps.into_iter().collect(),
            status: 200,
            code: None,
            headers: Vec::new(),
            usage: Self::USAGE,
            ending: Ending::Complete,
            pace: Duration::ZERO,
        }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::of([]).saying(text)
    }

    /// For Responses, `name` may be `namespace.tool`.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::calls([(name, arguments)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::of(calls.into_iter().map(|(name, arguments)| Step::Part(call(name, &arguments))))
    }

    /// A call whose arguments are sent as they are, JSON or not.
    pub fn raw_call(name: &str, arguments: &str) -> Self {
        Self::of([Step::Part(Part::Call { name: name.into(), arguments: arguments.into() })])
    }

    /// A call of a Responses tool that takes free text, as codex's `apply_patch` and `exec` do.
    pub fn custom_call(name: &str, input: &str) -> Self {
        Self::of([Step::Part(Part::CustomCall { name: name.into(), input: input.into() })])
    }

    /// Runs a script, by whichever tool `claude`, `codex` or the built-in agent offers for that.
    pub fn shell(script: impl Into<String>) -> Self {
        Self::of([Step::Shell(script.into())])
    }

    /// Several scripts, as parallel calls.
    pub fn shells<'a>(scripts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::of(scripts.into_iter().map(|script| Step::Shell(script.into())))
    }

    /// Has codex apply a patch, given what stands between `*** Begin Patch` and `*** End Patch`.
    pub fn patch(hunks: &str) -> Self {
        Self::of([Step::Patch(format!("*** Begin Patch\n{}\n*** End Patch\n", hunks.trim_end()))])
    }

    /// Ends with structured output, in the way that the agent who asks expects it.
    pub fn output(value: Value) -> Self {
        Self::of([Step::Output(value)])
    }

    /// An HTTP error, with the body that the API gives for that status.
    pub fn error(status: u16) -> Self {
        Self { status, ..Self::of([]) }
    }

    /// Starts to answer, and then sends nothing more for as long as the client waits.
    pub fn stall() -> Self {
        Self { ending: Ending::Stall, ..Self::of([]) }
    }

    /// Text before any calls, or an error's message.
    #[must_use]
    pub fn saying(self, text: impl Into<String>) -> Self {
        self.preceded_by(Part::Text(text.into()))
    }

    /// Thinking before the rest, with the signature or encrypted content that its API adds.
    #[must_use]
    pub fn reasoning(self, text: impl Into<String>) -> Self {
        self.preceded_by(Part::Reasoning(text.into()))
    }

    fn preceded_by(mut self, part: Part) -> Self {
        let thoughts = |step: &&Step| matches!(step, Step::Part(Part::Reasoning(_)));
        self.steps.insert(self.steps.iter().take_while(thoughts).count(), Step::Part(part));
        self
    }

    /// An error's type and code, such as `insufficient_quota`. On a reply that is not an
    /// [`Reply::error`], the error arrives as an event, in the middle of a stream that began well.
    #[must_use]
    pub fn code(self, code: &str) -> Self {
        Self { code: Some(code.to_owned()), ..self }
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    #[must_use]
    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("retry-after", seconds)
    }

    #[must_use]
    pub fn usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// The reply ends because it reached the limit on output tokens.
    #[must_use]
    pub fn cut_off(self) -> Self {
        Self { ending: Ending::TokenLimit, ..self }
    }

    /// The connection is lost half way through the reply.
    #[must_use]
    pub fn disconnected(self) -> Self {
        Self { ending: Ending::Disconnect, ..self }
    }

    /// Waits this long before each event of the stream.
    #[must_use]
    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }
}

impl Step {
    pub(super) fn resolve(&self, request: &Received) -> Part {
        let javascript = |tool: &str, argument: Value| Part::CustomCall {
            name: "exec".into(),
            input: format!("text(await tools.{tool}({argument}));"),
        };
        match self {
            Self::Part(part) => part.clone(),
            Self::Shell(script) if request.offers("Bash") => {
                call("Bash", &json!({ "command": script }))
            }
            Self::Shell(script) if request.offers("exec_command") => {
                call("exec_command", &json!({ "cmd": script }))
            }
            Self::Shell(script) if request.offers("exec") => {
                javascript("exec_command", json!({ "cmd": script }))
            }
            Self::Shell(script) => call("run_command", &json!({ "command": script })),
            Self::Patch(patch) if request.offers("exec") => javascript("apply_patch", json!(patch)),
            Self::Patch(patch) => {
                Part::CustomCall { name: "apply_patch".into(), input: patch.clone() }
            }
            Self::Output(value) if request.offers("StructuredOutput") => {
                call("StructuredOutput", value)
            }
            Self::Output(value) => Part::Text(value.to_string()),
        }
    }
}

fn call(name: &str, arguments: &Value) -> Part {
    Part::Call { name: name.into(), arguments: arguments.to_string() }
}
