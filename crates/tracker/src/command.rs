//! Any other tracker, behind a command of the user's.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tackroom_core::{Digest, RunId, Ticket, text};
use tackroom_host::{Exit, Host};

use crate::cycles::cycles;
use crate::{Issue, Listing, Outcome, Ready, Result, TrackerError};

const VERSION: u32 = 1;
const TIMEOUT: Duration = Duration::from_secs(120);
const TRY_AGAIN: Exit = Exit::Code(75);
const QUOTED_BYTES: usize = 2000;

#[derive(Debug)]
pub(crate) struct Script {
    host: Host,
    dir: PathBuf,
    script: String,
}

#[derive(Deserialize)]
struct Listed {
    id: Id,
    title: String,
    body: Option<String>,
    url: Option<String>,
    blocked_by: Option<Vec<Id>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an id must be a string or a whole number")]
enum Id {
    Text(String),
    Number(u64),
}

#[derive(Deserialize)]
struct Claimed {
    claimed: bool,
}

impl Id {
    fn text(&self) -> String {
        match self {
            Self::Text(id) => id.clone(),
            Self::Number(id) => id.to_string(),
        }
    }
}

impl Listed {
    fn blockers(&self) -> Vec<String> {
        self.blocked_by.iter().flatten().map(Id::text).collect()
    }
}

impl Script {
    pub(crate) fn new(host: &Host, dir: &Path, script: String) -> Self {
        Self { host: host.clone(), dir: dir.to_owned(), script }
    }

    pub(crate) async fn ready(&self) -> Result<Listing> {
        let listed: Vec<Listed> = self.ask("ready", json!({})).await?;
        let faults = cycles(&listed.iter().map(|it| (it.id.text(), it.blockers())).collect());
        let ready = listed.into_iter().map(|issue| Ready {
            id: issue.id.text(),
            blocked_by: issue.blockers(),
            stamp: Digest::of(json!([issue.title, issue.body]).to_string()),
            title: issue.title,
        });
        Ok(Listing { ready: ready.collect(), faults })
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Issue> {
        let listed: Vec<Listed> = self.ask("ready", json!({})).await?;
        let issue = listed.into_iter().find(|issue| issue.id.text() == id).ok_or_else(|| {
            TrackerError::not_ready(id, "the tracker's command does not list it under `ready`")
        })?;
        TrackerError::unless_free(id, &issue.blockers())?;
        Ok(Issue {
            ticket: Ticket { id: id.to_owned(), url: issue.url, closes: None },
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            mark: String::new(),
        })
    }

    pub(crate) async fn claim(&self, id: &str, run: &RunId) -> Result<()> {
        match self.ask("claim", json!({ "id": id, "run": run })).await? {
            Claimed { claimed: true } => Ok(()),
            Claimed { claimed: false } => {
                Err(TrackerError::refused(id, "is withdrawn or in other hands"))
            }
        }
    }

    pub(crate) async fn report(&self, id: &str, outcome: &Outcome) -> Result<()> {
        let mut request = json!(outcome);
        request["id"] = json!(id);
        self.call("report", request).await.map(drop)
    }

    async fn ask<T: DeserializeOwned>(&self, verb: &str, request: Value) -> Result<T> {
        let printed = self.call(verb, request).await?;
        serde_json::from_str(&printed).map_err(|error| {
            let printed = text::clip(printed.trim(), QUOTED_BYTES);
            TrackerError::Failed(format!(
                "the tracker's answer to `{verb}` cannot be read ({error}): {printed}"
            ))
        })
    }

    async fn call(&self, verb: &str, mut request: Value) -> Result<String> {
        request["version"] = json!(VERSION);
        let line = format!("{} {verb}", self.script.trim_end());
        let command = self.host.command("sh").args(["-c", &line]).current_dir(&self.dir);
        let ran = command.stdin(format!("{request}\n")).timeout(TIMEOUT).output().await;
        let ran = ran.map_err(|error| TrackerError::Failed(format!("cannot start sh: {error}")))?;
        let log = text::clip(ran.log.trim(), QUOTED_BYTES);
        let reason = format!("the tracker's command failed at `{verb}` ({}): {log}", ran.exit);
        match ran.exit {
            _ if ran.stdout_cut => Err(TrackerError::Failed(format!(
                "the tracker's answer to `{verb}` is larger than the limit of 16 MiB"
            ))),
            Exit::Code(0) => Ok(ran.stdout),
            TRY_AGAIN => Err(TrackerError::Unavailable { reason, retry_after: None }),
            _ => Err(TrackerError::Failed(reason)),
        }
    }
}
