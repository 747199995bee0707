//! `sync`: merges the base branch into the workspace, and judges what is made of its conflicts.

use std::collections::HashMap;

use serde_json::{Value, json};
use tackroom_core::{Activity, CommitId, EventKind, Finding, TreeId, Verdict};
use tackroom_host::git::Entry;

use super::driver::Driver;
use super::error::Halt;
use crate::Way;
use crate::definition::Step;

/// The least that git writes of a conflict marker's character.
const MARKER_LENGTH: usize = 7;

impl<'a> Driver<'a> {
    /// Puts git's own merge into the files. Returns what the prompt knows as `prepared`.
    ///
    /// Nothing of it is stored until `Prepared` is, so after a crash it is undone and made again.
    pub(super) async fn merge_base(&mut self, step: &'a Step) -> Result<Value, Halt> {
        let Some((branch, base)) = self.news_of_the_base(step).await? else {
            let since = &self.state().base;
            return Ok(json!({ "agent": false, "branch": "", "since": since, "conflicts": "" }));
        };
        self.run.journal.flush().await?;
        self.memo.forget();
        let (workspace, state) = (self.run.desk.open().await?, self.state());
        let merge = workspace.repository().merge_commits(&state.tip, &base).await?;
        let base_tree = workspace.repository().tree(&base).await?;
        workspace.keep(&merge.tree).await?;
        workspace.restore(&merge.tree).await?;

        let prepared = json!({ "branch": branch, "since": state.base, "conflicts": merge.account });
        let conflicts = merge.conflicts.iter().map(|path| path.to_string_lossy().into_owned());
        let (tree, conflicts) = (merge.tree, conflicts.collect());
        self.note(Some(step), EventKind::Merged { base, base_tree, tree, conflicts });
        Ok(prepared)
    }

    /// The base branch and its tip, if that has something to merge.
    async fn news_of_the_base(
        &mut self,
        step: &'a Step,
    ) -> Result<Option<(String, CommitId)>, Halt> {
        if !self.has_work_to_ship() {
            return Ok(None);
        }
        // With the turn held from here, no other run can move the base before this one lands.
        if self.rig.shipping.way == Way::Merge && self.flow.delivers_right_after(step) {
            self.take_turn(step).await?;
        } else {
            self.run.turn = None;
        }
        let (branch, tip) = match self.destination(step).await? {
            Ok(found) => found,
            Err(why) => {
                let text = format!("nothing is merged in: {why}");
                self.note(Some(step), EventKind::Agent(Activity::Notice { text }));
                return Ok(None);
            }
        };
        let is_merged = self.run.desk.repository().descends(&self.state().tip, &tip).await?;
        Ok((!is_merged).then_some((branch, tip)))
    }

    /// Opens a round of checks on a merge. Returns the position of a finding that asks a person.
    pub(super) async fn judge_merge(&mut self, step: &'a Step) -> Result<Option<usize>, Halt> {
        let visit = self.visit(step);
        let Some(conflicts) = visit.conflicts.clone() else { return Ok(None) };
        let (state, automatic) = (self.state(), visit.before.clone());
        let mut versions = Vec::new();
        for tree in [&state.tree, &automatic, &state.tip_tree, &state.base_tree] {
            versions.push(self.versions(tree, &conflicts).await?);
        }
        let (mut marked, mut untouched) = (Vec::new(), Vec::new());
        for path in &conflicts {
            let [now, automatic, ours, theirs] = [0, 1, 2, 3].map(|tree| versions[tree].get(path));
            let markers = |version: Option<&(Entry, usize)>| version.map_or(0, |(_, count)| *count);
            // A file may have lines of its own that look like markers.
            if markers(now) > markers(ours) + markers(theirs) {
                marked.push(path.as_str());
            } else if now.is_some() && now == automatic {
                untouched.push(path.as_str());
            }
        }

        let is_dropped = !conflicts.is_empty() && state.tree == state.base_tree;
        let asks = marked.is_empty() && (is_dropped || !untouched.is_empty());
        let position = asks.then_some(self.visit(step).gate.findings.len());
        let (verdict, log) = match (&marked[..], &untouched[..]) {
            ([], []) if is_dropped => (
                Verdict::Fail,
                "The conflicts were resolved by dropping all of the run's work.".to_owned(),
            ),
            ([], []) => (Verdict::Pass, String::new()),
            ([], files) => (
                Verdict::Fail,
                format!(
                    "Git could put no markers in these, and they are as it left them, so one side's change is dropped: {}",
                    files.join(", ")
                ),
            ),
            (files, _) => {
                (Verdict::Fail, format!("Conflict markers are left in: {}", files.join(", ")))
            }
        };
        if !conflicts.is_empty() {
            self.note(
                Some(step),
                EventKind::Checked(Finding::new("conflicts_resolved", verdict, log)),
            );
        }
        if marked.is_empty() {
            self.set_up_again(step).await?;
        }
        Ok(position)
    }

    /// Each of `paths` that `tree` has, with how many of its lines look like conflict markers.
    async fn versions(
        &self,
        tree: &TreeId,
        paths: &[String],
    ) -> Result<HashMap<String, (Entry, usize)>, Halt> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let repository = self.run.desk.repository();
        let name = |entry: &Entry| entry.path.to_string_lossy().into_owned();
        let mut entries = repository.entries(tree).await?;
        entries.retain(|entry| paths.contains(&name(entry)));
        let contents = repository.blobs(&Vec::from_iter(&entries)).await?;
        let counts = contents.iter().map(|content| markers(content));
        Ok(entries.into_iter().zip(counts).map(|version| (name(&version.0), version)).collect())
    }

    /// The base may need other dependencies. A failure is the merge's, so it goes to the agent.
    async fn set_up_again(&mut self, step: &'a Step) -> Result<(), Halt> {
        let Some(setup) = &self.rig.setup else { return Ok(()) };
        self.record(Some(step), EventKind::Checking { name: "setup".to_owned() }).await?;
        let (workspace, tree) = (self.run.desk.open().await?, &self.state().tree);
        workspace.lend(tree, tree).await?;
        let command = self.shell.script(setup).timeout(self.limits(Some(step)).check());
        let ran = self.bounded(Some(step), command.output()).await?.map_err(Halt::error)?;
        workspace.take_back().await?;
        let (verdict, log) = match ran.exit.success() {
            true => (Verdict::Pass, String::new()),
            false => (Verdict::Fail, format!("`{setup}` failed ({})\n{}", ran.exit, ran.log)),
        };
        self.note(Some(step), EventKind::Checked(Finding::new("setup", verdict, log)));
        Ok(())
    }

    /// Writes the commit whose parents are the run's tip and its new base.
    pub(super) async fn commit_merge(&self, step: &'a Step) -> Result<CommitId, Halt> {
        let state = self.state();
        let branch = self.visit(step).prepared["branch"].as_str().unwrap_or_default();
        let message =
            self.message(&format!("Merge {branch} into {}", state.start.branch), step.id.as_str());
        let workspace = self.run.desk.open().await?;
        Ok(workspace.commit_merge(&state.tree, (&state.tip, &state.base), &message).await?)
    }
}

fn markers(content: &[u8]) -> usize {
    let is_marker = |line: &&[u8]| {
        let word = line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        word.len() >= MARKER_LENGTH
            && b"<=>|".iter().any(|sign| word.iter().all(|byte| byte == sign))
    };
    content.split(|&byte| byte == b'\n').filter(is_marker).count()
}
