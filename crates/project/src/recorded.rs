//! `run --record`: a tape that is kept with its run, and goes along when that becomes a case.

use std::path::PathBuf;

use tackroom_core::{Activity, Event, EventKind, Redactor, RunId, Verdict};
use tackroom_flow::Report;
use tackroom_tape::{Source, Tape};

use crate::launch::{Attendant, Held};
use crate::state_file::write_whole;
use crate::tapes::{self, Outset, open_gateway};
use crate::{Error, Result, Runs};

const FILE: &str = "tape.jsonl";

impl Runs {
    /// The folder of a run's tape. Where it exists, the run's agents are isolated as in a trial, since
    /// a tape that held the user's personal rules could not be replayed.
    pub(crate) fn tapes_of(&self, run: &RunId) -> PathBuf {
        self.home.folders(run).run.join("recorded")
    }

    pub(crate) fn tape_of(&self, run: &RunId) -> Result<Option<Tape>> {
        Ok(tapes::read(&self.tapes_of(run), FILE.as_ref())?)
    }

    /// Records until the run first stops, which is as far as a trial of it would come.
    pub(crate) async fn drive_recorded(
        &self,
        mut held: Held,
        attendant: &Attendant,
    ) -> Result<Report> {
        let start = held.run.state().start.clone();
        let (folder, folders) = (self.tapes_of(&start.run), self.home.folders(&start.run));
        std::fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
        let gateway =
            open_gateway(Source::Live, &self.machine, &held.project, &start, &folders).await?;
        let project = &mut held.project;
        (project.rig.tap, project.rig.is_isolated) = (Some(gateway.tap()), true);
        let (harness, masks) = (project.harness.clone(), project.masks.clone());
        let host = project.host_on(&self.machine);

        let report = self.drive(held, attendant).await?;
        let (recording, record) = (gateway.close().await, self.record(&start.run).await?);
        let repository = &self.repository(&record.state).await?;
        let outset = Outset { repository, tree: &start.base_tree, harness: &harness };
        let redactor = Redactor::new(host.secrets());
        let tape = match report.status.verdict() {
            Verdict::Error => Err("it did not come to its end"),
            _ if record.state.base != start.base => {
                Err("it merged the base branch, which a trial of it would not")
            }
            verdict => outset.tape(&recording, (&record.trace, verdict), &masks, &redactor).await?,
        };
        let text = match tape {
            Ok(tape) => {
                write_whole(&folder.join(FILE), &tape.to_string())?;
                format!(
                    "the run is recorded; `tackroom eval promote {}` takes its tape along",
                    start.run
                )
            }
            Err(why) => format!("the run has no tape: {why}"),
        };
        if let Some(last) = record.trace.last() {
            let notice =
                Event { kind: EventKind::Agent(Activity::Notice { text }), ..last.clone() };
            (attendant.observer)(&start.run, &notice);
        }
        Ok(report)
    }
}
