//! Which conversations a page is about: the filters of `transcripts list`, kept in its address.

use std::collections::BTreeSet;
use std::sync::Arc;

use maud::{Markup, html};
use serde::Deserialize;
use tackroom_project::transcripts::{Day, Freshness, Library, Selection};
use tackroom_transcript::{Agent, Corpus};

use super::View;
use crate::ui::{Address, Problem, Result, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    agent: String,
    project: String,
    since: String,
    until: String,
}

impl Choice {
    pub(super) fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn address(&self, view: View) -> Address {
        let page = match view {
            View::List => Address::new("/transcripts"),
            View::Label => Address::new("/transcripts/label"),
            View::Review => Address::new("/transcripts/label").with("review", true),
        };
        (page.with("agent", &self.agent).with("project", &self.project))
            .with("since", &self.since)
            .with("until", &self.until)
    }

    pub(super) fn corpus(&self, library: &Library, freshness: Freshness) -> Result<Arc<Corpus>> {
        let day = |text: &str| {
            let wrong = |why| Problem::invalid(format!("`{text}` is no day: {why}"));
            given(text).map(|text| text.parse::<Day>().map_err(wrong)).transpose()
        };
        let (since, until) = (day(&self.since)?, day(&self.until)?);
        let agent = given(&self.agent).map(agent).transpose()?;
        let project = given(&self.project).map(Into::into);
        let filter = library.filter(|all| Selection { project, agent, since, until, ..all })?;
        Ok(library.corpus(&filter, freshness)?)
    }

    /// For a form. `all` has the projects to choose from.
    pub(super) fn inputs(&self, all: &Corpus) -> Markup {
        let projects = all.conversations.iter().filter_map(super::project);
        let projects: BTreeSet<_> = projects.chain(given(&self.project)).collect();
        html! {
            label { span { "Agent" } (select("agent", &self.agent, Agent::ALL.map(Agent::name))) }
            label { span { "Project" } (select("project", &self.project, projects)) }
            label { span { "From" } input type="date" name="since" value=(Text(&self.since)); }
            label { span { "To" } input type="date" name="until" value=(Text(&self.until)); }
        }
    }
}

pub(super) fn agent(name: &str) -> Result<Agent> {
    let known = Agent::ALL.into_iter().find(|agent| agent.name() == name);
    known.ok_or_else(|| Problem::not_found(format!("`{name}` is neither `claude` nor `codex`")))
}

fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn select<'a>(name: &str, chosen: &str, options: impl IntoIterator<Item = &'a str>) -> Markup {
    html! {
        select name=(name) {
            option value="" { "All" }
            @for option in options {
                option value=(option) selected[option == chosen] { (Text(option)) }
            }
        }
    }
}
