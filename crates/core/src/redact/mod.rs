//! Takes secrets out of text before it is stored or shown.

mod event;
mod key;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde_json::Value;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

/// JSON is read only to a depth of 128, and what is stored has some levels around the value.
const MAX_STORED_DEPTH: usize = 100;

/// Shorter values would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;
/// For one line of a longer secret, where short ones are often its syntax.
const MIN_LINE_BYTES: usize = 32;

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
        // In a patch that deletes a key, each of its lines begins with `-`.
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\s\\]+-?[[:alnum:]+/=]{16,})+(?:\s+-[[:alnum:]+/=]+)?[[:alnum:]+/=\s\\]*(?:-?-----END [A-Z ]*PRIVATE KEY-----)?",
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
        // A diff or a numbered listing puts something between the lines of a secret.
        let lines = secrets.iter().flat_map(|secret| secret.lines().map(str::trim));
        let lines = lines.filter(|line| line.len() >= MIN_LINE_BYTES);
        let patterns = BTreeSet::from_iter(secrets.iter().map(String::as_str).chain(lines));
        #[expect(clippy::expect_used, reason = "it fails only past 2 GiB of patterns")]
        let known = (!secrets.is_empty()).then(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest).build(patterns).expect("few secrets")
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
        if let Cow::Owned(bytes) = TOKEN_SHAPES.replace_all(text.as_bytes(), REDACTED.as_bytes()) {
            text = String::from_utf8_lossy(&bytes).into_owned().into();
        }
        match key::without_marked(&text) {
            Cow::Owned(clean) => clean.into(),
            Cow::Borrowed(_) => text,
        }
    }

    /// For text that leaves the machine: passwords in URLs go too, and lines that may be from the
    /// middle of a key. A trace keeps those, since most are a test's or a certificate's, and a
    /// resumed run must find its files as the agent wrote them.
    pub fn outbound(&self, text: &str) -> String {
        let text = self.text(text);
        let text = key::without_unmarked(&text);
        let hide = |url: &Captures<'_>| [&url[1], REDACTED.as_bytes(), &url[2]].concat();
        String::from_utf8_lossy(&URL_PASSWORD.replace_all(text.as_bytes(), hide)).into()
    }

    /// Redacts every string in `value`, keys included. What lies too deep to be read back from the
    /// store becomes its own text.
    pub fn json(&self, value: &mut Value) {
        self.json_at(0, value);
    }

    fn json_at(&self, depth: usize, value: &mut Value) {
        match value {
            Value::String(text) => return self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json_at(depth + 1, item)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    self.json_at(depth + 1, &mut field);
                    fields.insert(self.text(&key).into_owned(), field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => return,
        }
        if depth == MAX_STORED_DEPTH {
            *value = value.to_string().into();
        }
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        matches!(self.text(text), Cow::Owned(_))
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
    fn a_secret_of_several_lines_goes_from_a_diff_too() {
        let [first, second] = ["a1", "b2"].map(|pair| pair.repeat(20));
        let redactor = Redactor::new([format!("{{\n  {first}\n  {second}\n}}")]);
        let diff = format!("+{{\n+  {first}\n+  {second}\n+}}");
        assert_eq!(redactor.text(&diff), "+{\n+  [redacted]\n+  [redacted]\n+}");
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
