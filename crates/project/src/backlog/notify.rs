//! `notify` in the settings: a command that is told when a run comes to rest.

use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tackroom_core::yaml::WordOr;
use tackroom_core::{Delivery, Diagnostic, Spanned, Status, script, text};
use tackroom_flow::Report;
use tackroom_host::{Command, Host};

use super::announce::headline;
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const ALL: [Status; 4] = [Status::Done, Status::Blocked, Status::Paused, Status::Error];

/// A command, or a mapping with one under `run`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct NotifySpec(Spanned<WordOr<Written>>);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Notify")]
struct Written {
    /// It gets the run as JSON on stdin, and `$TACKROOM_MESSAGE` with a line for people.
    run: Spanned<String>,
    /// Which of `done`, `blocked`, `paused` and `error` it is told of. By default, all.
    #[schemars(with = "Option<Vec<String>>")]
    on: Option<Vec<Status>>,
}

#[derive(Debug)]
pub(crate) struct Notify {
    script: String,
    on: Vec<Status>,
}

impl NotifySpec {
    pub(crate) fn check(&self) -> Result<Notify, Diagnostic> {
        let (run, on) = match &self.0.value {
            WordOr::Word(run) => (&Spanned { value: run.clone(), span: self.0.span.clone() }, None),
            WordOr::Map(written) => (&written.run, written.on.clone()),
        };
        Ok(Notify { script: script(run)?, on: on.unwrap_or(ALL.into()) })
    }
}

impl Notify {
    pub(super) fn wants(&self, status: Status) -> bool {
        self.on.contains(&status)
    }

    /// Has the shell read the command without running it, which would notify somebody.
    pub(super) async fn probe(&self, host: &Host) -> Result<String> {
        succeed(host.command("sh").args(["-n", "-c", &self.script])).await?;
        Ok(text::headline(&self.script, 80))
    }

    pub(super) async fn call(&self, host: &Host, checkout: &Path, report: &Report) -> Result<()> {
        let reason = text::headline(headline(&report.reason), 500);
        let news = report.delivery.as_ref().map_or(reason.clone(), Delivery::to_string);
        let issue = report.issue.as_ref();
        let url = report.delivery.as_ref().and_then(Delivery::url);
        let variables = [
            ("TACKROOM_RUN", report.run.to_string()),
            ("TACKROOM_STATUS", report.status.to_string()),
            ("TACKROOM_TITLE", report.title.clone()),
            ("TACKROOM_ISSUE", issue.map(|it| it.id.clone()).unwrap_or_default()),
            (
                "TACKROOM_URL",
                url.or(issue.and_then(|it| it.url.as_deref())).unwrap_or_default().into(),
            ),
            ("TACKROOM_MESSAGE", format!("{}: {} ({news})", report.status, report.title)),
            ("TACKROOM_REASON", reason),
        ];
        let sh = host.command("sh").args(["-c", &self.script]).current_dir(checkout);
        let sh = variables
            .into_iter()
            .fold(sh, |sh, (name, value)| sh.env(name, value.replace(char::is_control, " ")));
        succeed(sh.stdin(format!("{}\n", json!(report)))).await
    }
}

async fn succeed(sh: Command) -> Result<()> {
    let ran = sh.timeout(TIMEOUT).output().await;
    let ran = ran.map_err(|error| Error::Unusable(format!("cannot start sh: {error}")))?;
    if ran.exit.success() {
        return Ok(());
    }
    Err(Error::Unusable(format!("{} ({})", text::clip(ran.log.trim(), 1000), ran.exit)))
}
