//! A request as the things that it shows the model, in the same terms for every API.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::Digest;

use super::{items, word};

/// A setting's value is kept in the tape if it is this short, so that a report can name it.
const SHORT_SETTING: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Setting,
    Tool,
    /// Instructions before the model's first reply: system prompts, rules, the task.
    Opening,
    /// What it is told after that: feedback, a skill's body, a hook's context.
    Message,
    Output,
    /// Its own earlier words and calls.
    Said,
}

/// One thing that a request shows the model.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub(crate) kind: Kind,
    /// A setting's or a tool's name, a message's role, or the id of a call.
    pub(crate) name: String,
    pub(crate) text: String,
    /// For an output, and for the call itself: the tool's name and arguments.
    pub(crate) call: String,
    pub(crate) failed: bool,
}

#[derive(Default)]
pub(super) struct Pieces {
    setup: Vec<Piece>,
    pub(super) conversation: Vec<Piece>,
    has_replied: bool,
}

impl Pieces {
    pub(super) fn setting(&mut self, name: &str, value: &Value) {
        let short = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let text = if short.len() <= SHORT_SETTING { short } else { format!("{value:#}") };
        self.setup.push(Piece::new(Kind::Setting, name, text));
    }

    /// A tool's description comes first and as plain lines, so that a report can quote one.
    pub(super) fn tools(&mut self, tools: &Value, namespace: &str) {
        for tool in items(tools) {
            let mut tool = tool.get("function").unwrap_or(tool).clone();
            let name = format!("{namespace}{}", word(tool.get("name").unwrap_or(&tool["type"])));
            let mut take = |key| tool.get_mut(key).map(Value::take).unwrap_or_default();
            let (description, members) = (take("description"), take("tools"));
            self.tools(&members, &format!("{name}."));
            let text = format!("{}\n{tool}", word(&description));
            self.setup.push(Piece::new(Kind::Tool, &name, text));
        }
    }

    /// Content that is one string, or a list of parts.
    pub(super) fn content(&mut self, role: &str, content: &Value) {
        for text in texts(content).into_iter().filter(|text| !text.trim().is_empty()) {
            self.has_replied |= role == "assistant";
            self.conversation.push(match (role, self.has_replied) {
                ("assistant", _) => Piece::new(Kind::Said, "", text),
                (_, true) => Piece::new(Kind::Message, role, text),
                (_, false) => Piece::new(Kind::Opening, role, text),
            });
        }
    }

    pub(super) fn call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        let call = format!("{} {arguments}", word(name));
        self.has_replied = true;
        self.conversation.push(Piece { call, ..Piece::new(Kind::Said, word(id), word(name)) });
    }

    pub(super) fn output(&mut self, id: &Value, content: &Value, failed: bool) {
        let asked = self.conversation.iter().rfind(|it| it.kind == Kind::Said && it.name == *id);
        let call = asked.map(|asked| asked.call.clone()).unwrap_or_default();
        let output = Piece::new(Kind::Output, word(id), texts(content).join("\n"));
        self.conversation.push(Piece { call, failed, ..output });
    }

    /// The outputs of parallel calls arrive in the order in which they end, and are put in that of
    /// the calls.
    pub(super) fn finish(mut self) -> Vec<Piece> {
        self.setup.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        let mut asked: Vec<String> = Vec::new();
        for run in self.conversation.chunk_by_mut(|a, b| a.kind == b.kind) {
            match run[0].kind {
                Kind::Said => asked = run.iter().map(|said| said.name.clone()).collect(),
                Kind::Output => run.sort_by_key(|it| asked.iter().position(|id| *id == it.name)),
                _ => {}
            }
        }
        self.setup.into_iter().chain(self.conversation).collect()
    }
}

impl Piece {
    fn new(kind: Kind, name: &str, text: impl Into<String>) -> Self {
        Self { kind, name: name.to_owned(), text: text.into(), call: String::new(), failed: false }
    }
}

/// A part that is not text, such as an image, stands as its digest.
fn texts(content: &Value) -> Vec<String> {
    match content {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(parts) => parts.iter().flat_map(texts).collect(),
        part => vec![match part.get("text") {
            Some(text) => word(text).to_owned(),
            None => format!("[{} {}]", word(&part["type"]), &Digest::of(part.to_string())[..12]),
        }],
    }
}
