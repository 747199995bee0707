//! `.tackroom/tackroom.yaml` as users write it.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_agent::{AgentSpec, Choice};
use tackroom_core::{Diagnostic, Source, Spanned, yaml};
use tackroom_flow::Limits;
use tackroom_host::SandboxSpec;
use tackroom_model::ModelSpec;

pub(crate) const FOLDER: &str = ".tackroom";
pub(crate) const FILE: &str = ".tackroom/tackroom.yaml";

type Text = Spanned<String>;

/// A project's settings: `.tackroom/tackroom.yaml`. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigSpec {
    /// The agent for steps that name none. `claude` by default.
    pub(crate) agent: Option<Choice>,
    /// Agents by name. `claude` and `codex` are predefined.
    pub(crate) agents: BTreeMap<String, Spanned<AgentSpec>>,
    /// The model for judges, chat and labelling. By default, the default agent without its tools.
    pub(crate) model: Option<Text>,
    /// Models by name. `anthropic/NAME` and `openai/NAME` are predefined.
    pub(crate) models: BTreeMap<String, Spanned<ModelSpec>>,
    /// The project's test command.
    pub(crate) test: Option<Text>,
    /// Globs of the files that hold tests and their fixtures.
    pub(crate) test_files: Vec<Text>,
    /// Globs that no step may change unless it says `unprotect`.
    pub(crate) protect: Vec<Text>,
    /// Globs of more files that shape what agents do. They are protected too.
    pub(crate) harness: Vec<Text>,
    /// A command run once in each new workspace, such as `npm ci`.
    pub(crate) setup: Option<Text>,
    /// Globs of ignored files that a workspace needs, such as `.env`. They are never committed.
    pub(crate) copy: Vec<Text>,
    pub(crate) limits: Limits,
    /// `off`, or more paths that commands may write.
    pub(crate) sandbox: SandboxSpec,
    /// Regular expressions for noise in your tools' output, which tapes are to pass over.
    pub(crate) masks: Vec<Text>,
    /// Where `run --issue` and `watch` find issues.
    pub(crate) tracker: Option<tackroom_tracker::TrackerSpec>,
    /// What the step `deliver` does with finished work. By default it stays on its branch.
    pub(crate) deliver: Option<tackroom_flow::DeliverSpec>,
    /// A command that is told when a run finishes, is blocked, waits or fails.
    pub(crate) notify: Option<crate::backlog::NotifySpec>,
    /// What `tackroom hook install` adds to everyday claude and codex sessions.
    pub(crate) hooks: tackroom_hook::HooksSpec,
    /// The tools that use cases may call, by name.
    pub(crate) tools: BTreeMap<String, Spanned<tackroom_tool::ToolSpec>>,
    /// Settings for all conversations.
    pub(crate) chat: tackroom_chat::ChatSpec,
}

impl ConfigSpec {
    pub(crate) fn read(root: &Path) -> Result<Self, Diagnostic> {
        Self::parse(&Self::text(root)?)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Diagnostic> {
        Ok(yaml::parse::<Option<Self>>(&Source::new(FILE, text))?.unwrap_or_default())
    }

    /// Empty if the project has no file of settings.
    pub(crate) fn text(root: &Path) -> Result<String, Diagnostic> {
        if !root.join(FOLDER).is_dir() {
            let error = Diagnostic::new(format!("{} has no {FOLDER} folder", root.display()));
            return Err(error.help(match root.join(".git/info/sparse-checkout").exists() {
                true => "`git sparse-checkout add .tackroom` brings in a committed one, and `tackroom init` writes a new one",
                false => "`tackroom init` writes one, or for a chat agent `tackroom init --chat`",
            }));
        }
        let misnamed = Path::new(FILE).with_extension("yml");
        if root.join(&misnamed).exists() {
            let error = Diagnostic::new(format!("{} would not be read", misnamed.display()));
            return Err(error.help(format!("the settings belong in {FILE}")));
        }
        if !root.join(FILE).exists() {
            return Ok(String::new());
        }
        Source::read_exactly(root, FILE)
    }
}
