//! Puts a case together from a stored run, and loads it before anything is written.

mod workspace;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use tackroom_core::{Diagnostic, Globs, REDACTED, Redactor, Source, Start};
use tackroom_eval::promote::{Copies, Draft, Passage};
use tackroom_eval::{Case, FOLDER, Suite};
use tackroom_flow::{Setting, State};
use tackroom_host::Lock;
use tackroom_host::git::{Nursery, Repository};

use super::patches::Cutter;
use crate::yard::Swept;
use crate::{Error, Project, Record, Result, Runs};

/// The run's repository as it is today, and a folder to work in.
pub(super) struct Drafter<'a> {
    runs: &'a Runs,
    /// All that the run changed, if it was a trial.
    trial_diff: Option<&'a str>,
    pub(super) checkout: Repository,
    pub(super) project: Project,
    pub(super) redactor: Redactor,
    nursery: Nursery,
    dir: Swept,
    _lock: Lock,
}

pub(super) struct Drafted {
    pub(super) draft: Draft,
    /// The names of the checks that only the flow holds.
    pub(super) left: Vec<String>,
    /// Whether the step was `ok`, and could have been otherwise.
    pub(super) was_ok: bool,
    pub(super) warnings: Vec<Diagnostic>,
}

impl<'a> Drafter<'a> {
    pub(super) async fn new(runs: &'a Runs, record: &'a Record) -> Result<Self> {
        if record.report.status == tackroom_flow::Standing::Running {
            let run = &record.state.start.run;
            return Err(Error::invalid(format!("run {run} is still running: wait for it")));
        }
        let mut drafter = Self::at(runs, runs.repository(&record.state).await?).await?;
        drafter.trial_diff = record.trial_diff();
        Ok(drafter)
    }

    pub(super) async fn at(runs: &'a Runs, checkout: Repository) -> Result<Self> {
        let project = Project::load(checkout.root(), runs.machine.host.environment(), None)?;
        let redactor = Redactor::new(project.host_on(&runs.machine).secrets());
        let (dir, lock) = runs.home.yard(&(runs.machine.new_id)()).await?;
        let dir = Swept(dir);
        let nursery = Nursery::open(&checkout, &dir.0.join("nursery")).await?;
        Ok(Self { runs, trial_diff: None, checkout, project, redactor, nursery, dir, _lock: lock })
    }

    /// The task, files, history and checks of `passage`. `is_published` if it is to be committed.
    pub(super) async fn draft(
        &self,
        id: &str,
        passage: &Passage<'_>,
        is_published: bool,
    ) -> Result<Drafted> {
        let (start, mut warnings) = (&passage.state.start, Vec::new());
        let mut draft = match &start.case {
            Some(case) => Draft::new(id, self.case_of(start, case)?),
            None => Draft::new(id, Map::from_iter([("flow".to_owned(), json!(start.flow))])),
        };
        let frozen = self.frozen(passage.state, &mut warnings);
        let then = frozen.as_ref().unwrap_or(&self.project);
        let copy = then.copy.union(&self.project.copy)?;
        let cutter = self.cutter(self.nursery.repository(), &copy, is_published);
        // A trial of a bare prompt or of one step has no flow to narrow down or to copy from.
        let is_of_a_flow = !draft.get("flow").is_null() && draft.get("step").is_null();
        let flow = is_of_a_flow.then(|| then.flow(&start.flow)).transpose()?;
        let at_first = State::of(&start.run, passage.lead_up)?;
        let gone = || Error::invalid(format!("flow `{}` no longer leads to that step", start.flow));
        let setting = flow.as_ref().map(|it| it.setting(&at_first).ok_or_else(gone)).transpose()?;
        let (base, work) =
            setting.as_ref().map_or((&start.base, &start.work), |it| (&it.base, &it.work));
        // A trial's own case says what it starts from, unless that moves with HEAD.
        let base = match &start.case {
            None => Some(base),
            Some(_) => Some(&start.harness.commit).filter(|_| *draft.get("workspace") == "HEAD"),
        };
        if let Some(base) = base {
            self.pin_commit(&mut draft, base, &copy, is_published, &mut warnings).await?;
        }
        draft.set("prompt", json!(self.redactor.text(&work.body)));
        if draft.get("agent").is_null() {
            draft.set("agent", json!(start.agent));
        }

        let Some(setting) = &setting else {
            return Ok(Drafted { draft, left: Vec::new(), was_ok: false, warnings });
        };
        self.narrow(&mut draft, passage, setting, &cutter).await?;
        let outline = setting.flow.outline(&then.root)?;
        let held = draft.get("checks").as_array().map_or(&[][..], Vec::as_slice);
        let Copies { checks, left } = Copies::new(&outline, passage, held, &self.redactor);
        draft.add_checks(checks);
        let was_ok = passage.visit.is_some_and(|visit| {
            visit.ok && outline.steps.iter().any(|step| step.id == visit.id && step.has_an_answer)
        });
        Ok(Drafted { draft, left, was_ok, warnings })
    }

    /// The project that the run was judged by, if its copy is still there.
    fn frozen(&self, state: &State, warnings: &mut Vec<Diagnostic>) -> Option<Project> {
        let State { start, harness, .. } = state;
        let root = self.runs.home.frozen(&start.run, &harness.hash);
        let project = Project::load(&root, self.runs.machine.host.environment(), None).ok();
        if project.is_none() && start.case.is_none() {
            let gone = "the run's own copy of its flow is gone, so the checks are today's";
            warnings.push(Diagnostic::new(gone).as_warning());
        }
        project
    }

    /// A trial's repository is not kept, so its start is known only from its case.
    fn case_of(&self, start: &Start, id: &str) -> Result<Map<String, Value>> {
        let mut cases = written_cases(self.checkout.root()).into_iter();
        let is_it = |case: &Value| Suite::id_of(case).is_some_and(|own| own == id);
        let Some(Value::Object(case)) = cases.find(is_it) else {
            return Err(Error::invalid(format!(
                "{} is a trial of case `{id}`, and only a case in {FOLDER}/ says what it started from",
                start.run
            )));
        };
        let task = case.get("prompt").or(case.get("task")).and_then(Value::as_str);
        if self.redactor.text(task.unwrap_or_default()) != self.redactor.text(&start.work.body) {
            return Err(Error::invalid(format!("case `{id}` has been edited since that trial")));
        }
        Ok(case)
    }

    fn cutter<'b>(
        &'b self,
        repository: &'b Repository,
        copy: &'b Globs,
        is_published: bool,
    ) -> Cutter<'b> {
        let (scratch, harness, redactor) = (&*self.dir.0, &self.project.harness, &self.redactor);
        Cutter { repository, scratch, harness, copy, redactor, is_published }
    }

    /// For one step: the flow that it is written in, what the steps before it there did, and what
    /// they answered.
    async fn narrow(
        &self,
        draft: &mut Draft,
        passage: &Passage<'_>,
        setting: &Setting<'_>,
        cutter: &Cutter<'_>,
    ) -> Result<()> {
        let (Some(visit), start) = (passage.visit, &passage.state.start) else { return Ok(()) };
        let redacted = |mut json: Value| {
            self.redactor.json(&mut json);
            json
        };
        draft.set("step", json!(visit.id.name()));
        draft.set("steps", redacted(json!(setting.history)));
        if setting.flow.name != start.flow {
            draft.set("flow", json!(setting.flow.name));
            draft.set("with", redacted(json!(setting.inputs)));
        }

        let Some(whole_diff) = self.trial_diff else {
            draft.earlier_work(cutter.patch(&setting.base_tree, passage.before).await?);
            return Ok(());
        };
        // What the trial's case asked of the whole flow is not asked of one step.
        draft.forget_habits();
        for key in ["checks", "must_include", "must_not_include"] {
            draft.set(key, Value::Null);
        }
        if *passage.before == start.base_tree {
            return Ok(());
        }
        let is_known = *passage.before == passage.state.tree
            && setting.base_tree == start.base_tree
            && draft.get("files").is_null()
            && draft.get("workspace")["earlier_work"].is_null()
            && !whole_diff.contains(REDACTED);
        if !is_known {
            let error =
                format!("a trial does not keep the files that step `{}` began with", visit.id);
            return Err(Diagnostic::new(error).help("promote the whole trial").into());
        }
        draft.earlier_work(whole_diff.into());
        Ok(())
    }

    /// The case as `eval` would read it, from a folder that stands in for the suites' own.
    pub(super) fn load(&self, draft: &Draft) -> Result<Case> {
        let (root, folder) = (self.checkout.root(), self.dir.0.join("suites"));
        let files = draft.files();
        let lay_out = || {
            std::fs::create_dir_all(&folder)?;
            files
                .iter()
                .try_for_each(|(name, content)| std::fs::write(folder.join(name), content))?;
            for entry in std::fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten() {
                let link = folder.join(entry.file_name());
                if link.symlink_metadata().is_err() {
                    std::os::unix::fs::symlink(entry.path(), link)?;
                }
            }
            Ok(())
        };
        lay_out().map_err(Error::writing(&folder))?;
        let [name, ..] = Draft::file_names(draft.id());
        let path = Path::new(FOLDER).join(name);
        let source = Source::new(path.to_string_lossy(), &draft.text());
        let suite = Arc::new(Suite { path, folder, root: root.to_owned() });
        let case = suite.parse(&source, &self.project.rig.tests)?.pop();
        case.ok_or_else(|| Error::invalid("the run makes no case"))
    }
}

/// The project's own cases, as far as they can be read.
pub(super) fn written_cases(root: &Path) -> Vec<Value> {
    let suites = Suite::find(root, root, &[]).unwrap_or_default();
    let sources = suites.iter().filter_map(|suite| Source::read(root, &suite.path).ok());
    sources.flat_map(|source| Suite::written(&source)).collect()
}

impl Record {
    /// The whole run, or a visit to `step`: number `visit`, or else the last.
    pub(super) fn passage(&self, step: Option<&str>, visit: Option<u32>) -> Result<Passage<'_>> {
        let Self { trace, state, report } = self;
        Ok(match step {
            Some(step) => Passage::of_step(trace, state, report, step, visit)?,
            None => Passage::whole(trace, state, report),
        })
    }
}
