//! Values that differ in every run, and that a model may use in its next call: folders, commits,
//! the ids of processes and subagents. A tape holds their names, as `⟦workspace⟧`, and a replay puts
//! today's values back. Masking them would break that next call.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pattern;

/// The fewest digits in which git writes a commit.
const SHORT_COMMIT: usize = 7;

/// How CLIs and tools announce a value that nothing else could be mistaken for. Folders are bound
/// by then, so that a path holds no space.
static ANNOUNCED: LazyLock<[(&str, Regex); 7]> = LazyLock::new(|| {
    [
        ("file", r"(?:saved to|written to|output_file): (⟦run⟧(?:[^\s⟦]|⟦[^⟧]*⟧)*\w)"),
        ("home", r"(⟦run⟧/agent/(?:claude|codex)-[0-9a-f-]{36})"),
        ("task", r"(?m)(?:^agentId: |background with ID: |background \(ID: )([0-9a-z]{8,})"),
        ("task", r#"\A\{"(?:agent|submission)_id":"([0-9a-f-]{36})""#),
        ("temp", r"⟦run⟧/scratch/tmp/(\.?tmp\.?\w{6,10})\b"),
        ("seal", r"between two tags that end in ([0-9a-f]{8,})"),
        ("process", r"(?m)^Process running with session ID (\d+)$"),
    ]
    .map(|(kind, source)| (kind, pattern(source)))
});

/// codex's ids of processes are short numbers, which are bound only where they stand as such.
static PROCESSES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(session ID |\bsession_id\\?"?\s*[:=]\s*|<command_sessions>running )(\d[\d, ]*)"#)
});
/// As `git log`, `git commit` and `git rev-parse` print them. A number alone may be anything.
static COMMITS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^(?:[*| ]*(?:commit )?|\[\S+ (?:\(root-commit\) )?)([0-9a-f]{7,64})(?:\]? \S|$)")
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+"));
static HEX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)[0-9a-f]{7,64}(?-u:\b)"));
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"⟦([^⟦⟧]*?)(?:~(\d+))?⟧"));

/// Where a run takes place.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub workspace: PathBuf,
    /// The run's own part of the state folder.
    pub run: PathBuf,
    /// The frozen copy of the harness.
    pub harness: PathBuf,
    pub state: PathBuf,
    pub checkout: PathBuf,
    pub home: Option<PathBuf>,
    /// Other things that only this run is called by, such as its id, each with a name.
    pub words: Vec<(&'static str, String)>,
}

#[derive(Debug, Default)]
pub(crate) struct Handles {
    /// Names and values, the longest value first.
    places: Vec<(String, String)>,
    /// These values are written with the names of places in them.
    announced: Vec<(String, String)>,
    commits: Vec<(String, String)>,
    processes: Vec<(String, String)>,
    counts: HashMap<String, usize>,
}

impl Handles {
    pub(crate) fn new(places: &Places) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let folders = [
            ("workspace", Some(&places.workspace)),
            ("run", Some(&places.run)),
            ("harness", Some(&places.harness)),
            ("state", Some(&places.state)),
            ("checkout", Some(&places.checkout)),
            ("home", places.home.as_ref()),
        ];
        let folders = folders.into_iter().filter_map(|(name, path)| Some((name, text(path?))));
        let all = folders.chain(places.words.iter().cloned());
        let mut places: Vec<_> = all
            .map(|(name, value)| (name.to_owned(), value.trim_end_matches('/').to_owned()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        places.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        Self { places, ..Self::default() }
    }

    /// Names a commit that the run starts from or that the engine made.
    pub(crate) fn commit(&mut self, id: &str) {
        if self.commit_name(id).is_none() {
            let name = self.next_name("commit");
            self.commits.push((name, id.to_owned()));
        }
    }

    /// `text` with names for values. New values are named after `origin`, if it is given, so that
    /// the order in which parallel calls end does not change any name.
    pub(crate) fn bind(&mut self, text: &str, origin: Option<&str>) -> String {
        let mut text = text.replace('⟦', "⟦⟧");
        for (name, value) in &self.places {
            text = replace_whole(text, value, name);
        }
        origin.into_iter().for_each(|origin| self.learn(&text, origin));
        for (name, value) in &self.announced {
            text = replace_whole(text, value, name);
        }
        let text = PROCESSES.replace_all(&text, |found: &Captures<'_>| {
            let named = NUMBER.replace_all(&found[2], |id: &Captures<'_>| {
                let known = self.processes.iter().find(|(_, value)| *value == id[0]);
                known.map_or_else(|| id[0].to_owned(), |(name, _)| format!("⟦{name}⟧"))
            });
            format!("{}{named}", &found[1])
        });
        let commit = |hex: &Captures<'_>| match self.commit_name(&hex[0]) {
            Some(name) => format!("⟦{name}~{}⟧", hex[0].len()),
            None => hex[0].to_owned(),
        };
        HEX.replace_all(&text, commit).into_owned()
    }

    /// `text` with today's values. A name that today has no value stays.
    pub(crate) fn unbind<'a>(&self, text: &'a str) -> Cow<'a, str> {
        NAME.replace_all(text, |found: &Captures<'_>| {
            let lists = [&self.places, &self.announced, &self.commits, &self.processes];
            let value = lists.into_iter().flatten().find(|(name, _)| *name == found[1]);
            let digits = found.get(2).and_then(|digits| digits.as_str().parse().ok());
            match (value, digits) {
                _ if found[1].is_empty() => "⟦".to_owned(),
                (Some((_, id)), Some(digits)) => id.chars().take(digits).collect(),
                (Some((_, value)), None) => self.unbind(value).into_owned(),
                (None, _) => found[0].to_owned(),
            }
        })
    }

    /// Whether the run has left work going on behind the model's back, so that time matters.
    pub(crate) fn has_background_work(&self) -> bool {
        !self.processes.is_empty() || self.announced.iter().any(|(it, _)| it.starts_with("task"))
    }

    fn learn(&mut self, text: &str, origin: &str) {
        for (kind, pattern) in &*ANNOUNCED {
            for value in pattern.captures_iter(text).map(|found| found[1].to_owned()) {
                let known = if *kind == "process" { &self.processes } else { &self.announced };
                if known.iter().all(|(_, known)| *known != value) {
                    let name = self.next_name(&format!("{kind} {origin}"));
                    let known =
                        if *kind == "process" { &mut self.processes } else { &mut self.announced };
                    known.push((name, value));
                    known.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
                }
            }
        }
    }

    /// Takes the commits that git has printed, which the agent may have made, for handles.
    pub(crate) fn learn_commits(&mut self, text: &str, origin: &str) {
        for found in COMMITS.captures_iter(text) {
            let is_a_number = found[0].bytes().all(|byte| byte.is_ascii_digit());
            if !is_a_number {
                self.learn_commit(found[1].to_owned(), origin);
            }
        }
    }

    /// A commit may be seen short first, and whole later.
    fn learn_commit(&mut self, id: String, origin: &str) {
        match self.commits.iter_mut().find(|(_, known)| is_same_commit(known, &id)) {
            Some((_, known)) if known.len() < id.len() => *known = id,
            Some(_) => {}
            None => {
                let name = self.next_name(&format!("commit {origin}"));
                self.commits.push((name, id));
            }
        }
    }

    fn commit_name(&self, id: &str) -> Option<&str> {
        let known = self.commits.iter().find(|(_, known)| is_same_commit(known, id));
        known.map(|(name, _)| name.as_str())
    }

    fn next_name(&mut self, stem: &str) -> String {
        let stem = stem.replace(['⟦', '⟧', '~'], "");
        let count = self.counts.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem} {count}")
    }
}

fn is_same_commit(a: &str, b: &str) -> bool {
    a.len().min(b.len()) >= SHORT_COMMIT && (a.starts_with(b) || b.starts_with(a))
}

/// Replaces `value` where it is not part of a longer name.
fn replace_whole(text: String, value: &str, name: &str) -> String {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    // A home such as `/root` is also a word that others use. Only its hidden folders are surely ours.
    let is_common = value.rfind('/') == Some(0);
    let (mut bound, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(value) {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        // In JSON that is itself in a string, a line begins after `\n`.
        let begins = !before.ends_with(|c| in_name(c) || c == '⟦')
            || ["\\n", "\\t"].iter().any(|it| before.ends_with(it));
        let ends = if is_common {
            after.starts_with("/.")
        } else {
            !after.starts_with(|c| in_name(c) || c == '-')
        };
        if begins && ends {
            bound.extend([&text[done..start], "⟦", name, "⟧"]);
            done = start + value.len();
        }
    }
    if done == 0 { text } else { bound + &text[done..] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_machine(root: &str, commit: &str) -> Handles {
        let places = Places {
            workspace: format!("{root}/work").into(),
            run: root.into(),
            home: Some("/root".into()),
            ..Places::default()
        };
        let mut handles = Handles::new(&places);
        handles.commit(commit);
        handles
    }

    #[test]
    fn a_reply_gets_the_values_of_the_machine_that_replays_it() {
        let mut then = on_machine("/a b/x", "0123456789abcdef0123");
        let mut now = on_machine("/c/y", "fedcba9876543210fedc");
        let shown = |root: &str, file: &str, id: u32| {
            format!(
                "Full output saved to: {root}/agent/{file}.txt.\nProcess running with session ID {id}"
            )
        };
        let seen = then.bind(&shown("/a b/x", "one", 71), Some("c1"));
        assert_eq!(now.bind(&shown("/c/y", "two", 3456), Some("c1")), seen);

        let reply =
            r#"cat "/a b/x/agent/one.txt" /a b/x/work/f 71; git show 0123456; {"session_id": 71}"#;
        assert_eq!(
            now.unbind(&then.bind(reply, None)),
            r#"cat "/c/y/agent/two.txt" /c/y/work/f 71; git show fedcba9; {"session_id": 3456}"#
        );
    }

    #[test]
    fn what_a_project_prints_is_never_taken_for_a_handle() {
        let text =
            "session_id = 123\nCreated with ID: abcdefgh12\ncommit 1234567\nsaved to: /srv/out";
        assert_eq!(on_machine("/a/x", "0123456789").bind(text, Some("c")), text);
    }

    #[test]
    fn only_whole_names_are_bound() {
        let bound = on_machine("/a/x", "0123456789")
            .bind("/a/x/workbook /b/a/x /a/x-2 /root/look /root/.cargo 01234567890f0 012345", None);
        assert_eq!(
            bound,
            "⟦run⟧/workbook /b/a/x /a/x-2 /root/look ⟦home⟧/.cargo ⟦commit 1~13⟧ 012345"
        );
    }

    #[test]
    fn any_text_comes_back_as_it_was() {
        let parts = [
            "⟦",
            "⟧",
            "⟦run⟧",
            "⟦⟧",
            "~7",
            "/a/x",
            "/work",
            " ",
            "\n",
            "0123456",
            "\nProcess running with session ID ",
            "12",
            "\nagentId: ",
            "abcdefgh",
            "saved to: ",
            "commit ",
            "é",
            "/root/.",
            "\\n",
            "-",
        ];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..3000 {
            let text: String = (0..12).map(|_| parts[random.usize(..parts.len())]).collect();
            let mut handles = on_machine("/a/x", &"0123456".repeat(12));
            let bound = handles.bind(&text, Some("c"));
            assert_eq!(handles.unbind(&bound), text, "bound as {bound:?}");
        }
    }
}
