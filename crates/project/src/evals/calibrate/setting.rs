//! What a calibration holds for, and whether that has changed since.

use std::collections::BTreeMap;

use tackroom_agent::Kind;
use tackroom_check::Check;
use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Digest, Spanned};
use tackroom_eval::calibrate::{self, Record, Setting};
use tackroom_flow::Flow;

use crate::{ConfigSpec, Project, Runs};

impl Runs {
    /// A warning for each calibrated judge that has changed. `agent` replaces the default one.
    pub async fn stale_judges(&self, agent: Option<&str>) -> Vec<Diagnostic> {
        // Whatever keeps the project from loading is for the eval itself to report.
        let Ok(repository) = self.machine.repository().await else { return Vec::new() };
        if !repository.root().join(calibrate::FILE).exists() {
            return Vec::new();
        }
        let project = Project::load(repository.root(), self.machine.host.environment(), agent);
        project.map(|project| project.stale_judges(agent)).unwrap_or_default()
    }
}

impl Project {
    pub(crate) fn stale_judges(&self, agent: Option<&str>) -> Vec<Diagnostic> {
        let warnings = Record::read(&self.root).and_then(|record| match record.is_empty() {
            true => Ok(Vec::new()),
            false => Ok(record.warnings(&self.root, &self.setting(agent)?)),
        });
        warnings.unwrap_or_else(|unreadable| vec![unreadable.as_warning()])
    }

    /// Flows and suites with mistakes in them count as having no judge.
    pub(super) fn setting(&self, agent: Option<&str>) -> Result<Setting, Diagnostic> {
        let mut rubrics = BTreeMap::<_, Vec<_>>::new();
        let mut note = |user: String, rubric: &str| {
            rubrics.entry(user).or_default().push(rubric.trim().to_owned());
        };
        for flow in Flow::names(&self.root).iter().filter_map(|name| self.flow(name).ok()) {
            flow.rubrics().for_each(|rubric| note(format!("flow {}", flow.name), rubric));
        }
        for case in self.own_cases() {
            let own = case.checks.iter().filter_map(Check::rubric);
            own.for_each(|rubric| note(format!("case {}", case.id), rubric));
        }
        Ok(Setting { model: self.judging_model(agent)?, rubrics })
    }

    /// What answers `judge` checks, as far as the settings say.
    fn judging_model(&self, agent: Option<&str>) -> Result<String, Diagnostic> {
        let config = ConfigSpec::read(&self.root)?;
        let served = |name: &Spanned<String>| Ok(self.models.get(name)?.name());
        let login = config.model.as_ref().and_then(|name| config.models.get(&**name)?.agent());
        let name = match (&config.model, login) {
            (Some(model), None) => return served(model),
            (_, login) => login.map(|name| name.as_str()).or(agent),
        };
        let named = |name: &str| config.agents.get(name).map(|spec| &spec.value);
        let spec = match (name, config.agent.as_deref()) {
            (Some(name), _) => named(name),
            (None, Some(WordOr::Word(name))) => named(name),
            (None, Some(WordOr::Map(spec))) => Some(spec),
            (None, None) => named(Kind::Claude.name()),
        };
        let Some(spec) = spec else { return Ok(self.rig.grader.name.clone()) };
        match (&spec.model, &spec.run) {
            (Some(model), _) if spec.kind == Kind::Builtin => served(model),
            (Some(model), _) => Ok(format!("{} with {}", spec.kind.name(), model.value)),
            (None, Some(run)) => Ok(format!("command {}", &Digest::of(&run.value)[..12])),
            (None, None) => Ok(spec.kind.name().to_owned()),
        }
    }
}
