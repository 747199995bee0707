//! A corpus's totals for each agent: in all, and by day, project and model.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::Date;
use serde::Serialize;

use crate::{Agent, Conversation, Corpus, Damage, Spending, Tally};

#[derive(Debug, Serialize)]
pub struct Stats<'a> {
    pub conversations: usize,
    #[serde(flatten)]
    pub total: Tally,
    /// Oldest first.
    pub by_day: Vec<Day>,
    /// Dearest first, like the models.
    pub by_project: Vec<ProjectTotal<'a>>,
    pub by_model: Vec<ModelTotal<'a>>,
    pub damage: Damage,
}

#[derive(Debug, Serialize)]
pub struct Day {
    pub day: Option<Date>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Serialize)]
pub struct ProjectTotal<'a> {
    /// The folder that its conversations began in.
    pub project: Option<&'a Path>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Serialize)]
pub struct ModelTotal<'a> {
    pub model: Option<&'a str>,
    #[serde(flatten)]
    pub spending: Spending,
}

impl Corpus {
    pub fn stats(&self) -> BTreeMap<Agent, Stats<'_>> {
        Agent::ALL.map(|agent| (agent, self.stats_of(agent))).into()
    }

    fn stats_of(&self, agent: Agent) -> Stats<'_> {
        let own: Vec<&Conversation> =
            self.conversations.iter().filter(|it| it.agent == agent).collect();
        let days = own.iter().flat_map(|it| &it.days).map(|(day, tally)| (*day, *tally));
        let projects = own.iter().map(|it| (it.cwd.as_deref(), it.tally));
        let models = own.iter().flat_map(|it| &it.models).map(|(name, it)| (name.as_str(), *it));

        let project = |(project, tally)| ProjectTotal { project, tally };
        let mut by_project: Vec<_> = summed(projects).map(project).collect();
        by_project.sort_by(|a, b| dearer_first(&a.tally.spending, &b.tally.spending));
        let model = |(name, spending)| ModelTotal {
            model: Some(name).filter(|it: &&str| !it.is_empty()),
            spending,
        };
        let mut by_model: Vec<_> = summed(models).map(model).collect();
        by_model.sort_by(|a, b| dearer_first(&a.spending, &b.spending));
        Stats {
            conversations: own.len(),
            total: own.iter().map(|it| it.tally).sum(),
            by_day: summed(days).map(|(day, tally)| Day { day, tally }).collect(),
            by_project,
            by_model,
            damage: self.damage(agent),
        }
    }
}

fn summed<K: Ord, V: Default + std::ops::AddAssign>(
    parts: impl Iterator<Item = (K, V)>,
) -> impl Iterator<Item = (K, V)> {
    let mut sums = BTreeMap::<K, V>::new();
    parts.for_each(|(key, part)| *sums.entry(key).or_default() += part);
    sums.into_iter()
}

fn dearer_first(a: &Spending, b: &Spending) -> std::cmp::Ordering {
    b.bill.priced_usd.total_cmp(&a.bill.priced_usd).then(b.tokens().cmp(&a.tokens()))
}
