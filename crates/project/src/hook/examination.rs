//! Runs a project's `hooks.stop` checks on one turn.
//!
//! Commands run in the checkout, where its dependencies and build caches are. A check that swaps
//! files gets a workspace of its own, since the user's files are never ours to change.

use std::path::PathBuf;

use serde_json::json;
use tackroom_check::{Check, Evidence, Memo, Specimen, Stage};
use tackroom_core::{Activity, Finding, Redactor, Scope, TreeId, Verdict};
use tackroom_hook::{Round, Turn};
use tackroom_host::git::{Change, Desk, DiffStyle, Nursery, Plot, Repository};
use tackroom_host::{Sandbox, Shell, Site};
use tokio::sync::OnceCell;
use tokio::time::timeout_at;

use super::Session;
use super::recall::conduct;
use crate::{Error, Home, Project, Result};

pub(super) struct Examination<'a> {
    session: &'a Session<'a>,
    turn: &'a Turn,
    project: &'a Project,
    before: &'a TreeId,
    after: &'a TreeId,
    changes: Vec<Change>,
    scope: Scope,
    /// The prompt and what the agent did, or why they are not known.
    conduct: Result<(String, Vec<Activity>), String>,
    redactor: Redactor,
    checkout: Place,
    copy: OnceCell<Place>,
    /// For the copy, and for what a judge is handed.
    yard: tempfile::TempDir,
}

/// Where a check finds the files and runs its commands.
struct Place {
    desk: Desk,
    shell: Shell,
    memo: Memo,
}

impl<'a> Examination<'a> {
    /// `repository` is the mirror's.
    pub(super) async fn new(
        session: &'a Session<'a>,
        turn: &'a Turn,
        project: &'a Project,
        repository: &Repository,
        after: &'a TreeId,
    ) -> Result<Self> {
        let host = project.host_on(session.machine);
        let (home, dir) = (Home::open(&session.machine.state)?, turn.mirror());
        // A gate that starts no command must work where there is no sandbox.
        let has_commands = project.hooks.stop.iter().any(|check| check.stage() != Stage::Cheap);
        let site = Site {
            workspace: &turn.root,
            checkout: &turn.root,
            state: home.path(),
            scratch: &dir.join("scratch"),
            sandbox: if has_commands { &project.rig.sandbox } else { &Sandbox::Off },
        };
        let shell = Shell::new(&host, site).map_err(|error| Error::Unusable(error.to_string()))?;
        let desk = Desk::Checkout(Box::new(repository.clone()));

        let before = turn.shot.as_ref().map_or(after, |shot| &shot.tree);
        let changes = repository.changes(before, after).await?;
        let changed = Vec::from_iter(changes.iter().map(|change| change.path.to_string_lossy()));
        let base = turn.shot.as_ref().and_then(|shot| shot.head.as_ref());
        let scope = Scope::from_iter([("ctx".into(), json!({ "base": base, "changed": changed }))]);
        let is_wanted = project.hooks.stop.iter().any(|it| it.needs_agent() || it.needs_grader());
        Ok(Self {
            conduct: if is_wanted {
                conduct(session.payload, turn)
            } else {
                Ok(Default::default())
            },
            redactor: Redactor::new(host.secrets()).and(copied_secrets(project)),
            checkout: Place { desk, shell, memo: Memo::default() },
            copy: OnceCell::new(),
            yard: tempfile::tempdir_in(&dir).map_err(Error::writing(&dir))?,
            session,
            turn,
            project,
            before,
            after,
            changes,
            scope,
        })
    }

    pub(super) async fn conduct(self, round: &mut Round) {
        let hooks = &self.project.hooks;
        let deadline = self.session.began + hooks.limit;
        round.changed = self.changes.iter().map(|change| change.path.clone()).collect();
        for check in &hooks.stop {
            let is_dear = check.swaps_files() || check.needs_grader();
            if is_dear && round.sends_back() {
                continue;
            }
            let unjudged = |why: String| Finding::new(check.name(), Verdict::Error, why);
            if self.turn.shot.is_none() && (is_dear || check.stage() != Stage::Command) {
                round.add(unjudged("No snapshot was taken at the prompt.".to_owned()), true);
                continue;
            }
            let mut finding = match timeout_at(deadline, self.judge(check)).await {
                Ok(judged) => judged.unwrap_or_else(|error| unjudged(error.to_string())),
                Err(_) => unjudged(format!(
                    "The checks took more than the {} seconds that `hooks.seconds` gives them.",
                    hooks.limit.as_secs()
                )),
            };
            finding.log = self.redactor.text(&finding.log).into_owned();
            let asks = check.asks() && finding.verdict == Verdict::Fail;
            round.add(finding, asks);
        }
        self.checkout.shell.settled().await;
        if let Some(Place { desk, shell, .. }) = self.copy.into_inner() {
            shell.settled().await;
            // What cannot be deleted now expires with the snapshots.
            desk.remove().await.ok();
        }
    }

    async fn judge(&self, check: &Check) -> Result<Finding> {
        let (task, trace) = match &self.conduct {
            Ok((task, trace)) => (task.as_str(), trace.as_slice()),
            Err(why) if check.reads_trace() || check.needs_grader() => {
                return Err(Error::Unusable(why.clone()));
            }
            Err(_) => Default::default(),
        };
        let answer = self.session.payload.last_assistant_message.as_deref().or_else(|| {
            trace.iter().rev().find_map(|activity| match activity {
                Activity::Message { text } => Some(text.as_str()),
                _ => None,
            })
        });
        let (before, after, answer) = (self.before, self.after, answer.unwrap_or_default());
        let Place { desk, shell, memo } = match check.swaps_files() {
            true => self.copy.get_or_try_init(|| self.make_copy()).await?,
            false => &self.checkout,
        };
        if let Some(rubric) = check.rubric() {
            let diff = desk.repository().diff(before, after, DiffStyle::Patch).await?;
            let specimen = Specimen { rubric, task, answer, diff: &String::from_utf8_lossy(&diff) };
            let opinion =
                self.project.rig.opinion(specimen, shell, self.yard.path(), &self.redactor);
            return Ok(Finding { name: check.name().to_owned(), ..opinion.await.0 });
        }
        let evidence = Evidence {
            desk,
            shell,
            before,
            after,
            changes: &self.changes,
            trace,
            task,
            answer,
            scope: &self.scope,
            seconds: 0.0,
            redactor: &self.redactor,
            memo,
            inputs_key: "",
            grader: None,
        };
        Ok(check.judge(&evidence).await)
    }

    /// The turn's files in a new workspace, which is set up as a run's is.
    async fn make_copy(&self) -> Result<Place> {
        let (dir, checkout): (PathBuf, _) = (self.yard.path().join("copy"), &self.checkout);
        let nursery = Nursery::open(checkout.desk.repository(), self.yard.path()).await?;
        let seed = nursery.seed(self.before, Some(self.after)).await?;
        let plot = Plot::new(&seed, checkout.shell.host(), &dir, self.project.copy.clone());
        let workspace = plot.workspace().await?;
        let unusable = |error: &dyn std::fmt::Display| Error::Unusable(error.to_string());
        let shell =
            checkout.shell.moved_to(plot.dir(), plot.scratch()).map_err(|it| unusable(&it))?;
        if let Some(setup) = &self.project.rig.setup {
            workspace.lend(self.after, self.after).await?;
            let ran = shell.script(setup).output().await.map_err(|error| unusable(&error))?;
            if !ran.exit.success() {
                return Err(unusable(&format!("`setup` failed ({})\n{}", ran.exit, ran.log)));
            }
            workspace.take_back().await?;
        }
        Ok(Place { desk: Desk::Plot(Box::new(plot)), shell, memo: Memo::default() })
    }
}

/// The secrets in the files that `copy` names outright, such as `.env`.
fn copied_secrets(project: &Project) -> Vec<String> {
    tackroom_host::secrets_in_files(&project.root, project.copy.patterns().map(PathBuf::from))
}
