//! What a CLI tells a hook on stdin. Fields and events that we do not know are passed over.

use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tackroom_core::action::patched;

/// Far more than a model can write in one call.
const MAX_BYTES: u64 = 64 << 20;

/// How claude's own prompt begins when a background task has ended.
const NOTIFICATION: &str = "<task-notification>";

#[derive(Debug, Deserialize)]
pub struct Payload {
    #[serde(rename = "hook_event_name")]
    pub event: Event,
    #[serde(default)]
    pub session_id: String,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub prompt: String,
    tool_name: Option<String>,
    tool_input: Option<serde_json::Value>,
    /// Whether a Stop hook has sent the agent back already.
    #[serde(default)]
    pub stop_hook_active: bool,
    pub last_assistant_message: Option<String>,
    /// The settings file that changed.
    pub(crate) file_path: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    UserPromptSubmit,
    PreToolUse,
    /// claude is about to take up settings that were changed while it runs.
    ConfigChange,
    Stop,
    #[serde(other)]
    Other,
}

/// One of the jobs of our hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Primer,
    Capture,
    Guard,
    Gate,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Primer, Self::Capture, Self::Guard, Self::Gate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Primer => "primer",
            Self::Capture => "capture",
            Self::Guard => "guard",
            Self::Gate => "gate",
        }
    }
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let part = Self::ALL.into_iter().find(|part| part.name() == name);
        part.ok_or("it must be primer, capture, guard or gate")
    }
}

impl Payload {
    pub fn read(input: impl Read) -> Result<Self, String> {
        let unreadable = |why: &dyn std::fmt::Display| format!("cannot read the event: {why}");
        let mut bytes = Vec::new();
        input.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(unreadable(&format!("it is over the limit of {} MiB", MAX_BYTES >> 20)));
        }
        let read = serde_json::from_slice(&bytes);
        read.or_else(|_| serde_json::from_str(&well_formed(&bytes)))
            .map_err(|error| unreadable(&error))
    }

    /// The CLI's name for the turn, which its transcript has too.
    pub fn turn_id(&self) -> Option<&str> {
        self.prompt_id.as_deref().or(self.turn_id.as_deref())
    }

    /// The files that a tool call is about to write. Empty for a tool that is no editor.
    pub fn edits(&self) -> Result<Vec<PathBuf>, String> {
        let tool = self.tool_name.as_deref().ok_or("the event names no tool")?;
        let field = |key: &str| self.tool_input.as_ref().and_then(|input| input[key].as_str());
        let paths: Vec<_> = match tool {
            "Edit" | "MultiEdit" | "Write" => field("file_path").into_iter().collect(),
            "NotebookEdit" => field("notebook_path").into_iter().collect(),
            "apply_patch" => field("command").into_iter().flat_map(patched).collect(),
            _ => return Ok(Vec::new()),
        };
        if paths.is_empty() || paths.contains(&"") {
            return Err(format!("the call to {tool} names no file"));
        }
        Ok(paths.into_iter().map(PathBuf::from).collect())
    }

    /// Whether the prompt is the CLI's own, and so begins no new turn.
    pub fn is_notification(&self) -> bool {
        self.prompt.trim_start().starts_with(NOTIFICATION)
    }
}

/// JavaScript cuts text between the halves of a surrogate pair, and writes the half that is left as
/// an escape which a strict reader refuses. It becomes U+FFFD, as it does in a transcript.
fn well_formed(json: &[u8]) -> String {
    let json = String::from_utf8_lossy(json);
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), &*json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, instead) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\u{fffd}")),
            _ => (if rest.starts_with(r"\\") { 2 } else { 1 }, None),
        };
        mended.push_str(instead.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_costs_one_character() {
        let json =
            r#"{"hook_event_name":"Stop","prompt":"\ude00\ud83d\ud83d\ude00\\ud83d\n\ud83d"}"#;
        let prompt = super::Payload::read(json.as_bytes()).unwrap().prompt;
        assert_eq!(prompt, "\u{fffd}\u{fffd}😀\\ud83d\n\u{fffd}");
    }
}
