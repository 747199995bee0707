//! Searching the runs, and counting what a search finds.

use std::collections::BTreeMap;

use tackroom_core::Status;
use tackroom_flow::Standing;
use tackroom_store::{Sieve, Sort};

use crate::{Error, Listed, Result, Runs};

/// More than any title holds.
const MAX_SEARCH_BYTES: usize = 300;

/// Which runs to list, and in what order.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Those of other repositories too. Outside any, that is so anyway.
    pub everywhere: bool,
    /// Each must be in the title or begin the id.
    pub words: String,
    pub flow: Option<String>,
    pub status: Option<Standing>,
    pub sort: Sort,
}

/// One page of a search.
#[derive(Debug)]
pub struct Found {
    pub runs: Vec<Listed>,
    /// How many there are on all pages.
    pub total: u64,
    /// How many there would be with each status instead, and with each flow.
    pub statuses: Vec<(Standing, u64)>,
    pub flows: BTreeMap<String, u64>,
}

impl Runs {
    pub async fn search(&self, search: &Search, skip: u32, limit: u32) -> Result<Found> {
        if search.words.len() > MAX_SEARCH_BYTES {
            return Err(Error::invalid(format!("a search has at most {MAX_SEARCH_BYTES} bytes")));
        }
        let here = self.machine.repository().await.ok().filter(|_| !search.everywhere);
        let checkout = here.as_ref().map(|repository| repository.root());
        let wide = Sieve { checkout, words: &search.words, ..Sieve::default() };

        // Only a run's lock tells whether it is running or its process died.
        let unstopped = self.store.unstopped(wide).await?;
        let unstopped: Vec<_> = unstopped.into_iter().map(|row| self.listed(row)).collect();
        let chosen = unstopped.iter().filter(|run| Some(run.status) == search.status);
        let chosen: Vec<_> = chosen.map(|run| run.run.clone()).collect();
        let standing = search.status.map(|status| (stopped_with(status), chosen.as_slice()));
        let narrow = Sieve { flow: search.flow.as_deref(), standing, ..wide };
        let (rows, stopped) = tokio::try_join!(
            self.store.sift(narrow, search.sort, skip, limit),
            self.store.count_stopped(wide),
        )?;

        let mut found = Found {
            runs: rows.into_iter().map(|row| self.listed(row)).collect(),
            total: 0,
            statuses: Standing::ALL.map(|status| (status, 0)).into(),
            flows: BTreeMap::new(),
        };
        for run in found.runs.iter_mut().filter(|run| run.status == Standing::Running) {
            if let Some(last) = self.store.last_event(&run.run).await? {
                run.seconds = self.seconds_by_now(&last);
            }
        }
        for (status, flow, count) in stopped {
            found.count(search, Standing::Stopped(status), flow, count);
        }
        unstopped.into_iter().for_each(|run| found.count(search, run.status, run.flow, 1));
        Ok(found)
    }
}

impl Found {
    fn count(&mut self, search: &Search, status: Standing, flow: String, count: u64) {
        let status_fits = search.status.is_none_or(|wanted| wanted == status);
        if search.flow.as_ref().is_none_or(|wanted| *wanted == flow) {
            self.statuses.iter_mut().filter(|it| it.0 == status).for_each(|it| it.1 += count);
            self.total += if status_fits { count } else { 0 };
        }
        *self.flows.entry(flow).or_default() += if status_fits { count } else { 0 };
    }
}

fn stopped_with(standing: Standing) -> Option<Status> {
    match standing {
        Standing::Running => None,
        Standing::Stopped(status) => Some(status),
    }
}
