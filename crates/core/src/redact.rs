//! Takes secrets out of text before it is stored or shown.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::{Action, Activity, EventKind};

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// Shorter values would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;

/// Formats that their issuers made recognisable on purpose.
static TOKEN_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\bsk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}",
        r"\bsk-[[:alnum:]]{32,}",
        r"\b[sr]k_live_[[:alnum:]]{16,}",
        r"\bgh[pousr]_[[:alnum:]]{30,}",
        r"\bgithub_pat_\w{30,}",
        r"\bglpat-[\w-]{20,}",
        r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
        r"\bAIza[\w-]{35}",
        r"\bxox[abeprs]-[[:alnum:]-]{20,}",
        r"\b(?:npm|hf)_[[:alnum:]]{34,}",
        r"\bpypi-AgE[\w-]{40,}",
        r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\s\\]+[[:alnum:]+/=]{16,})+[[:alnum:]+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    ];
    #[expect(clippy::expect_used, reason = "the patterns are constant, and a test uses them")]
    RegexBuilder::new(&shapes.join("|")).unicode(false).build().expect("valid token patterns")
});

/// The password in `scheme://user:password@host`, between two groups.
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the pattern is constant, and a test uses it")]
    Regex::new(r"(?-u)(://[^\s/:@]*:)[^\s/]+(@)").expect("a valid pattern")
});

/// Knows the values of this process's secrets, and the shapes of common tokens.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Arc<[String]>,
    known: Option<AhoCorasick>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let secrets: Vec<String> = (secrets.into_iter())
            .map(|secret| secret.as_ref().trim().to_owned())
            .filter(|secret| secret.len() >= MIN_SECRET_BYTES)
            .collect();
        #[expect(clippy::expect_used, reason = "it fails only past 2 GiB of patterns")]
        let known = (!secrets.is_empty()).then(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).build(&secrets).expect("few secrets")
        });
        Self { secrets: secrets.into(), known }
    }

    /// One that knows these secrets too.
    #[must_use]
    pub fn and(&self, more: Vec<String>) -> Self {
        if more.is_empty() { self.clone() } else { Self::new(self.secrets.iter().chain(&more)) }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        if let Some(known) = self.known.as_ref().filter(|known| known.is_match(&*text)) {
            text = known.replace_all(&text, &vec![REDACTED; known.patterns_len()]).into();
        }
        match TOKEN_SHAPES.replace_all(text.as_bytes(), REDACTED.as_bytes()) {
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            Cow::Borrowed(_) => text,
        }
    }

    /// For text that leaves the machine: passwords in URLs go too. A trace keeps those, since
    /// most are a test's, and a resumed run must find its files as the agent wrote them.
    pub fn outbound(&self, text: &str) -> String {
        let (text, mark) = (self.text(text), format!("${{1}}{REDACTED}${{2}}"));
        String::from_utf8_lossy(&URL_PASSWORD.replace_all(text.as_bytes(), mark.as_bytes())).into()
    }

    /// Redacts every string in `value`, keys included.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    self.json(&mut field);
                    fields.insert(self.text(&key).into_owned(), field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        matches!(self.text(text), Cow::Owned(_))
    }

    /// Redacts an event's free text. Ids and our own paths stay, or the run could not be resumed.
    pub fn event(&self, event: &mut EventKind) {
        use EventKind as E;
        match event {
            E::RunStarted(start) => {
                self.string(&mut start.work.title);
                self.string(&mut start.work.body);
            }
            E::Prepared { inputs, prepared, .. } => {
                self.json(inputs);
                self.json(prepared);
            }
            E::Listed { items } => items.iter_mut().for_each(|item| self.json(item)),
            E::Called { inputs, part, .. } => {
                self.json(inputs);
                if let Some(part) = part {
                    self.string(&mut part.work.title);
                    self.string(&mut part.work.body);
                }
            }
            E::Returned { output } => output.iter_mut().for_each(|output| self.json(output)),
            E::AttemptEnded { reply, .. } | E::Joined { reply } => {
                self.string(&mut reply.text);
                reply.output.iter_mut().for_each(|output| self.json(output));
                reply.failure.iter_mut().for_each(|failure| self.string(failure));
            }
            E::Replayed { stale, .. } => stale.iter_mut().for_each(|cause| self.string(cause)),
            E::Checked(finding) => self.string(&mut finding.log),
            E::RunStopped { reason: text, .. }
            | E::SettingUp { command: text }
            | E::Changed { diff: text }
            | E::Waiting { reason: text, .. }
            | E::Judged { reason: text, .. }
            | E::Asked { question: text, .. }
            | E::Answered { reason: text, .. }
            | E::Routed { reason: text, .. } => self.string(text),
            E::Decided(decision) => {
                let (json, text) = decision.content();
                json.into_iter().for_each(|json| self.json(json));
                text.into_iter().for_each(|text| self.string(text));
            }
            E::Agent(activity) => self.activity(activity),
            E::WorkspaceReady
            | E::RunResumed { .. }
            | E::Tick
            | E::VisitStarted { .. }
            | E::AttemptStarted { .. }
            | E::Snapshot { .. }
            | E::AttemptCut { .. }
            | E::Judging { .. }
            | E::Checking { .. }
            | E::Graded(_)
            | E::VisitEnded { .. }
            | E::Adopted { .. }
            | E::Merged { .. }
            | E::Delivered(_)
            | E::Rewound { .. }
            | E::Restored { .. } => {}
        }
    }

    fn activity(&self, activity: &mut Activity) {
        match activity {
            Activity::Instructions { text, .. }
            | Activity::Prompt { text }
            | Activity::Message { text }
            | Activity::Notice { text } => self.string(text),
            Activity::Reasoning { text, opaque } => {
                self.string(text);
                opaque.iter_mut().for_each(|opaque| self.json(opaque));
            }
            Activity::ToolCall(call) => {
                self.string(&mut call.name);
                self.json(&mut call.input);
                call.action.iter_mut().flat_map(Action::texts).for_each(|text| self.string(text));
            }
            Activity::ToolResult(result) => self.string(&mut result.output),
            Activity::Session { .. } | Activity::Spent(_) => {}
        }
    }

    fn string(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.text(text) {
            *text = redacted;
        }
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn known_values_go_wherever_they_stand() {
        let mut value = json!({"out": ["a pass\"word-1 b"], "pass\"word-1": 1, "short": "true"});
        Redactor::new(["pass\"word-1", "true"]).json(&mut value);
        assert_eq!(value, json!({"out": ["a [redacted] b"], "[redacted]": 1, "short": "true"}));
    }

    #[test]
    fn a_password_in_a_url_does_not_leave_the_machine() {
        let text = "é postgres://app:p@ss@db:5432/x redis://:pw@cache http://host:80/a@b";
        assert_eq!(
            Redactor::default().outbound(text),
            "é postgres://app:[redacted]@db:5432/x redis://:[redacted]@cache http://host:80/a@b"
        );
    }

    #[test]
    fn tokens_go_by_their_shape_and_ordinary_text_stays() {
        let redactor = Redactor::default();
        for prefix in ["sk-ant-api03-", "ghp_", "glpat-", "-----BEGIN RSA PRIVATE KEY-----\n"] {
            assert_eq!(
                redactor.text(&format!("é: {prefix}{};", "a1".repeat(20))),
                "é: [redacted];"
            );
        }
        assert!(!redactor.finds_secret("task-ant-colony-optimisation-for-routing and sk-learn"));
    }
}
