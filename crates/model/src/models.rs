//! The models that a project can name: its own, and the predefined ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::{Diagnostic, Diagnostics, Spanned, Spend};

use crate::endpoint::Endpoint;
use crate::model::Replies;
use crate::remote::Remote;
use crate::script::Script;
use crate::{Api, Clients, Model, ModelSpec};

const PREDEFINED: [(&str, Api); 2] =
    [("anthropic/", Api::Anthropic), ("openai/", Api::OpenaiResponses)];

#[derive(Clone, Debug)]
pub struct Models {
    /// `None` for one that an agent answers for.
    configured: BTreeMap<String, Option<Model>>,
    /// By prefix. A bad base URL in the environment matters only once such a model is named.
    predefined: [(&'static str, Result<Endpoint, Diagnostic>); 2],
    scripts: Vec<Arc<Script>>,
    clients: Arc<Clients>,
}

impl Models {
    /// Scripts are relative to `.tackroom/` under `root`, or else to `root`. `var` reads the
    /// environment. Uses no network and loads no prices.
    pub fn new<'a>(
        specs: impl IntoIterator<Item = (&'a String, &'a Spanned<ModelSpec>)>,
        root: &Path,
        var: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Diagnostics> {
        let unchanged = ModelSpec::default();
        let mut models = Self {
            configured: BTreeMap::new(),
            predefined: PREDEFINED.map(|(name, api)| (name, Endpoint::new(api, &unchanged, var))),
            scripts: Vec::new(),
            clients: Arc::default(),
        };
        let mut found = Diagnostics::default();
        for (name, spec) in specs {
            found.take(spec.check_one_kind());
            let replies = match (spec.script(), spec.agent()) {
                (Some(file), _) => found.take(models.script(root, file)).map(Replies::Script),
                (None, Some(_)) => None,
                (None, None) => found
                    .take(Remote::new(spec, var, &models.clients))
                    .map(|remote| Replies::Remote(remote.into())),
            };
            models.configured.insert(name.clone(), replies.map(Model));
        }
        found.or(models)
    }

    /// A file is loaded once, however many models name it: the trace knows a script by its file.
    fn script(&mut self, root: &Path, name: &Spanned<String>) -> Result<Arc<Script>, Diagnostics> {
        let file = Script::locate(root, name)?;
        if let Some(loaded) = self.scripts.iter().find(|script| script.file == file) {
            return Ok(loaded.clone());
        }
        let script = Arc::new(Script::load(root, file)?);
        self.scripts.push(script.clone());
        Ok(script)
    }

    /// A missing key is not an error here but in [`Model::ready`].
    pub fn get(&self, name: &Spanned<String>) -> Result<Model, Diagnostic> {
        let Spanned { value: name, span } = name;
        if let Some(model) = self.configured.get(name) {
            return model.clone().ok_or_else(|| {
                span.error(format!(
                    "the model `{name}` is an agent, which cannot be given our tools"
                ))
                .help("use that agent itself, or a model that has `api` or `script`")
            });
        }
        for (prefix, endpoint) in &self.predefined {
            if let Some(name) = name.strip_prefix(prefix).filter(|name| !name.is_empty()) {
                let endpoint = endpoint.clone().map_err(|problem| problem.at(span))?;
                let remote = Remote::predefined(name, endpoint, &self.clients);
                return Ok(Model(Replies::Remote(remote.into())));
            }
        }
        let known = self.configured.keys().map(String::as_str);
        Err(span
            .error(format!("unknown model `{name}`"))
            .suggest(name, known.chain(["anthropic/NAME", "openai/NAME"])))
    }

    /// The variables that hold the configured models' keys, which commands must not see.
    pub fn key_variables(&self) -> Vec<String> {
        let models = self.configured.values().flatten();
        models.filter_map(Model::key_variable).map(str::to_owned).collect()
    }

    pub fn clients(&self) -> &Arc<Clients> {
        &self.clients
    }

    /// Relative to the root.
    pub fn script_files(&self) -> Vec<PathBuf> {
        self.scripts.iter().map(|script| script.file.clone()).collect()
    }

    /// Puts each script just after the replies that a run's whole trace shows were used.
    pub fn continue_after<'a>(&self, spent: impl Iterator<Item = &'a Spend>) {
        let spent: Vec<_> = spent.collect();
        self.scripts.iter().for_each(|script| script.continue_after(&spent));
    }
}
