//! The model that labels and sorts: the project's `model`, or outside a project, claude.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use tackroom_core::{Cost, Redactor, Source, Spanned};
use tackroom_eval::Meter;
use tackroom_host::Shell;
use tackroom_transcript::Request;
use tokio_util::sync::CancellationToken;

use crate::config::FOLDER;
use crate::yard::Yard;
use crate::{ConfigSpec, Error, Machine, Project, Result};

/// How often an outage is waited out, and for how long at most.
const WAITS: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default)]
pub struct Asking {
    /// Takes the place of the project's `model`.
    pub model: Option<String>,
    pub max_cost_usd: Option<f64>,
    pub interrupt: CancellationToken,
}

pub(super) struct Adviser<'a> {
    machine: &'a Machine,
    project: Project,
    shell: Shell,
    yard: Yard,
    interrupt: CancellationToken,
    pub(super) redactor: Redactor,
    pub(super) meter: Meter,
}

pub(super) struct Advice {
    /// It fits the request's schema.
    pub(super) reply: Value,
    pub(super) model: String,
    pub(super) took: Duration,
    pub(super) cost: Cost,
}

pub(super) enum NoAdvice {
    /// Another question may fare better.
    Failed(String),
    /// None will.
    Stopped(String),
}

impl From<NoAdvice> for String {
    fn from((NoAdvice::Failed(why) | NoAdvice::Stopped(why)): NoAdvice) -> Self {
        why
    }
}

/// The root and the settings of the project that we are in, if we are in one.
pub(super) async fn settings(machine: &Machine) -> Result<Option<(PathBuf, ConfigSpec)>> {
    let repository = machine.repository().await.ok();
    let root = repository.map_or(machine.dir.clone(), |repository| repository.root().to_owned());
    if !root.join(FOLDER).is_dir() {
        return Ok(None);
    }
    let config = ConfigSpec::read(&root)?;
    Ok(Some((root, config)))
}

impl<'a> Adviser<'a> {
    pub(super) async fn call(machine: &'a Machine, asking: &Asking) -> Result<Self> {
        let yard = Yard::open(machine, None).await?;
        let outside = || (yard.workspace.clone(), ConfigSpec::default());
        let (root, mut config) = settings(machine).await?.unwrap_or_else(outside);
        let named = |value: String| Spanned { span: Source::new("--model", &value).whole(), value };
        config.model = asking.model.clone().map(named).or(config.model);
        let project = Project::new(config, &root, machine.host.environment(), None)?;
        let grader = &project.rig.grader;
        grader.available(&machine.host).map_err(Error::Unusable)?;
        if let (Some(_), Err(how)) = (asking.max_cost_usd, grader.priced()) {
            return Err(Error::Unusable(format!(
                "there is a cost cap, but the model's cost is unknown: {how}"
            )));
        }

        let host = project.host_on(machine);
        Ok(Self {
            machine,
            shell: yard.shell(&host, &root, &project.rig)?,
            project,
            yard,
            interrupt: asking.interrupt.clone(),
            redactor: Redactor::new(host.secrets()),
            meter: Meter::new(asking.max_cost_usd),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.project.rig.grader.name
    }

    pub(super) async fn ask(&self, request: &Request) -> Result<Advice, NoAdvice> {
        if self.meter.left() <= 0.0 {
            return Err(NoAdvice::Stopped("it reached its cost cap".to_owned()));
        }
        let private = self.yard.apart(&(self.machine.new_id)());
        let private = private.map_err(|error| NoAdvice::Stopped(error.to_string()))?;
        let advice = self.interrupt.run_until_cancelled(self.persist(request, &private.0)).await;
        advice.unwrap_or_else(|| Err(NoAdvice::Stopped("it was interrupted".to_owned())))
    }

    async fn persist(&self, request: &Request, private: &Path) -> Result<Advice, NoAdvice> {
        let mut waits = 0;
        loop {
            let (prompt, schema, began) =
                (request.prompt.clone(), request.schema.clone(), Instant::now());
            let consulted = self.project.rig.consult(prompt, schema, &self.shell, private).await;
            let (took, cost) = (began.elapsed(), consulted.spent.iter().map(|it| it.cost).sum());
            self.meter.add(cost);
            let Some((why, retry_after)) = consulted.outage else {
                let failed = |why: String| NoAdvice::Failed(self.redactor.text(&why).into_owned());
                let reply = consulted.reply.map_err(failed)?;
                request
                    .schema
                    .check(&reply)
                    .map_err(|why| failed(format!("its reply does not fit: {why}")))?;
                let model = consulted.spent.into_iter().find_map(|spend| spend.model);
                return Ok(Advice {
                    reply,
                    model: model.unwrap_or_else(|| self.name().into()),
                    took,
                    cost,
                });
            };
            let wait = retry_after.unwrap_or(Duration::from_secs(1 << waits));
            if waits == WAITS || wait > LONGEST_WAIT {
                return Err(NoAdvice::Stopped(self.redactor.text(&why).into_owned()));
            }
            waits += 1;
            tokio::time::sleep(wait).await;
        }
    }

    pub(super) async fn dismiss(self) {
        self.shell.settled().await;
    }
}
