//! Stands in for the attempt loop: runs an agent in a real workspace and collects its trace.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tackroom_agent::{Agent, Outcome, Request, Signal, Sink};
use tackroom_core::{Activity, Globs, Schema, Source, Spanned, yaml};
use tackroom_host::Shell;
use tackroom_model::{ModelSpec, Models};
use tackroom_testkit::Scratch;
use tokio_util::sync::CancellationToken;

/// An agent from its YAML, given the YAML of `models` and a dummy for every key.
pub(crate) fn agent(scratch: &Scratch, spec: &str, models: &str) -> Agent {
    let specs: std::collections::BTreeMap<String, Spanned<ModelSpec>> =
        yaml::parse(&Source::new("models.yaml", models)).unwrap();
    let var = |name: &str| name.ends_with("KEY").then(|| "dummy-key".to_owned());
    let models = Models::new(&specs, scratch.path(), &var).unwrap();
    Agent::new(&yaml::parse(&Source::new("agent.yaml", spec)).unwrap(), &models).unwrap()
}

/// One visit. Set its fields, then make attempts; `trace` grows with each.
pub(crate) struct Visit {
    pub(crate) shell: Shell,
    pub(crate) private: PathBuf,
    pub(crate) isolated: bool,
    pub(crate) task: String,
    pub(crate) output: Option<Schema>,
    pub(crate) test: Option<String>,
    pub(crate) protected: Globs,
    pub(crate) budget_usd: Option<f64>,
    pub(crate) interrupted: bool,
    pub(crate) stop: CancellationToken,
    pub(crate) trace: Vec<Activity>,
    /// How often the agent asked for a snapshot.
    pub(crate) snapshots: usize,
    /// The output tokens reported so far, which can be watched during an attempt.
    pub(crate) reported: Arc<AtomicU64>,
}

impl Visit {
    pub(crate) fn new(scratch: &Scratch, shell: Shell, task: &str) -> Self {
        let private = scratch.state().join("agent");
        std::fs::create_dir_all(&private).unwrap();
        Self {
            shell,
            private,
            isolated: false,
            task: task.to_owned(),
            output: None,
            test: None,
            protected: Globs::default(),
            budget_usd: None,
            interrupted: false,
            stop: CancellationToken::new(),
            trace: Vec::new(),
            snapshots: 0,
            reported: Arc::default(),
        }
    }

    pub(crate) async fn attempt(&mut self, agent: &Agent, feedback: Option<&str>) -> Outcome {
        let request = Request {
            task: &self.task,
            feedback,
            history: &self.trace.clone(),
            interrupted: self.interrupted,
            output: self.output.as_ref(),
            shell: &self.shell,
            private: &self.private,
            isolated: self.isolated,
            test: self.test.as_deref(),
            protected: &self.protected,
            unprotected: &Globs::default(),
            budget_usd: self.budget_usd,
            stop: &self.stop,
        };
        let (sink, mut signals) = Sink::new();
        let work = async move { agent.run(&request, &sink).await };
        let collect = async {
            while let Some(signal) = signals.recv().await {
                match signal {
                    Signal::Did(activity) => {
                        let tokens = activity.spend().map_or(0, |spend| spend.usage.output);
                        self.reported.fetch_add(tokens, Ordering::Relaxed);
                        self.trace.push(activity);
                    }
                    Signal::Alive => {}
                    Signal::Flush { changed_files, done } => {
                        self.snapshots += usize::from(changed_files);
                        done.send(()).unwrap();
                    }
                }
            }
        };
        tokio::join!(work, collect).0
    }
}
