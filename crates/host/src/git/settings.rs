//! The few things that we take from the user's git configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Result;
use super::cli::{self, Git};
use crate::Environment;

const FALLBACK_NAME: &str = "tackroom";
const FALLBACK_EMAIL: &str = "tackroom@localhost";
const FIXED_TIME: &str = "2025-01-01T00:00:00+0000";

/// With these, equal trees and messages make equal commits.
pub(super) const FIXED_SIGNATURE: [(&str, &str); 6] = [
    ("GIT_AUTHOR_NAME", FALLBACK_NAME),
    ("GIT_AUTHOR_EMAIL", FALLBACK_EMAIL),
    ("GIT_AUTHOR_DATE", FIXED_TIME),
    ("GIT_COMMITTER_NAME", FALLBACK_NAME),
    ("GIT_COMMITTER_EMAIL", FALLBACK_EMAIL),
    ("GIT_COMMITTER_DATE", FIXED_TIME),
];

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) name: Vec<u8>,
    pub(super) email: Vec<u8>,
    /// Settings that fill in what the user's identity lacks.
    pub(super) fallback: Vec<&'static str>,
    pub(super) excludes: Option<PathBuf>,
    pub(super) attributes: Option<PathBuf>,
    pub(super) autocrlf: bool,
    /// By name, all but that of LFS.
    pub(super) filters: BTreeMap<Vec<u8>, Filter>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Filter {
    /// Git would store no file without it.
    pub(super) is_required: bool,
    clean: Option<Vec<u8>>,
    smudges: bool,
    is_a_process: bool,
}

impl Filter {
    /// Its command, if it only takes something out of a file on the way into git, as `nbstripout`
    /// does. What it has stored is then a file to work on, and not a cipher or a pointer.
    /// It runs in the user's checkout, where `%f` would name their file in place of the agent's.
    pub(super) fn stripper(&self) -> Option<&[u8]> {
        let names_the_file = |clean: &[u8]| clean.windows(2).any(|pair| pair == b"%f");
        self.clean.as_deref().filter(|clean| !self.is_two_way() && !names_the_file(clean))
    }

    pub(super) fn is_two_way(&self) -> bool {
        self.smudges || self.is_a_process
    }
}

impl Settings {
    /// Takes nothing from the user.
    pub(super) fn neutral() -> Self {
        Self {
            name: FALLBACK_NAME.into(),
            email: FALLBACK_EMAIL.into(),
            fallback: Vec::new(),
            excludes: None,
            attributes: None,
            autocrlf: false,
            filters: BTreeMap::new(),
        }
    }

    pub(super) async fn read(git: &Git, environment: &Environment) -> Result<Self> {
        let keys = r"^(user\.(name|email)|core\.((excludes|attributes)file|autocrlf)|filter\..*)$";
        let listing = git.call("config -z --get-regexp").arg(keys).exiting(&[0, 1]).await?.stdout;
        let value = |key: &str| {
            let pairs = cli::records(&listing).filter_map(|record| cli::split_once(record, b'\n'));
            let last = pairs.filter(|(name, _)| *name == key.as_bytes()).last();
            last.map(|(_, value)| value).filter(|value| !value.is_empty())
        };
        let home = environment.get("HOME").map(Path::new);
        let folder = environment.get("XDG_CONFIG_HOME").map(PathBuf::from);
        let folder = folder.or_else(|| Some(home?.join(".config")));
        let file = |key, default: &str| match value(key).map(cli::path) {
            Some(path) => match path.strip_prefix("~") {
                Ok(rest) => Some(home?.join(rest)),
                Err(_) => Some(git.dir().join(path)),
            },
            None => Some(folder.as_ref()?.join(default)),
        };
        let name = value("user.name");
        let email = value("user.email").or(environment.get("EMAIL").map(str::as_bytes));
        let fallback = [(name, "user.name=tackroom"), (email, "user.email=tackroom@localhost")];
        Ok(Self {
            name: name.unwrap_or(FALLBACK_NAME.as_bytes()).to_vec(),
            email: email.unwrap_or(FALLBACK_EMAIL.as_bytes()).to_vec(),
            fallback: fallback.iter().filter(|(set, _)| set.is_none()).map(|(_, s)| *s).collect(),
            excludes: file("core.excludesfile", "git/ignore"),
            attributes: file("core.attributesfile", "git/attributes"),
            autocrlf: value("core.autocrlf").is_some_and(is_on),
            filters: filters(&listing),
        })
    }
}

fn filters(listing: &[u8]) -> BTreeMap<Vec<u8>, Filter> {
    let mut filters = BTreeMap::<_, Filter>::new();
    for record in cli::records(listing) {
        let (key, value) = cli::split_once(record, b'\n').unwrap_or((record, b"true"));
        let Some(key) = key.strip_prefix(b"filter.") else { continue };
        let Some(dot) = key.iter().rposition(|&byte| byte == b'.') else { continue };
        let filter = filters.entry(key[..dot].to_vec()).or_default();
        match &key[dot + 1..] {
            b"required" => filter.is_required = is_on(value),
            b"clean" => filter.clean = (!value.is_empty()).then(|| value.to_vec()),
            b"smudge" => filter.smudges = !matches!(value, b"" | b"cat"),
            b"process" => filter.is_a_process = !value.is_empty(),
            _ => {}
        }
    }
    filters.remove(b"lfs".as_slice());
    filters
}

fn is_on(value: &[u8]) -> bool {
    !matches!(&value.to_ascii_lowercase()[..], b"" | b"0" | b"false" | b"no" | b"off")
}
