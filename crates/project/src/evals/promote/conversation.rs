//! `eval promote` for a conversation, or for a trial of a scenario: a scenario of fixed turns.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tackroom_chat::{ChatError, Standing, Utterance, scenario};
use tackroom_core::{Decision, Diagnostic, Event, EventKind, Verdict};
use tackroom_eval::Suite;
use tackroom_eval::promote::Draft;
use tackroom_flow::Report;

use super::{Drafter, PromoteOrder, Promotion, choose_id, never_passed, written_cases};
use crate::launch::title;
use crate::{Error, Record, Result, Runs, chat};

/// What was said, and where it ended.
struct Talk {
    trace: Vec<Event>,
    standing: Standing,
    source: Value,
    /// Present if it is a trial of a scenario.
    trial: Option<Report>,
}

impl Runs {
    /// `None` if `name` is neither.
    pub(super) async fn promote_conversation(
        &self,
        name: &str,
        order: &PromoteOrder,
    ) -> Result<Option<Promotion>> {
        let talk = match self.conversation(name).await? {
            Some(talk) => Some(talk),
            None => self.rehearsal(name).await,
        };
        let Some(Talk { trace, standing, source, trial }) = talk else { return Ok(None) };
        let case = trial.as_ref().and_then(|it| it.case.clone());
        if order.step.is_some() || order.turn.is_some() || order.commit.is_some() {
            return Err(Error::invalid(
                "a conversation is promoted whole: leave out `--step`, `--turn` and `--commit`",
            ));
        }
        let drafter = Drafter::at(self, self.repository_here().await?).await?;
        let root = drafter.checkout.root();
        let opening =
            trace.iter().find_map(Utterance::of).map(|first| first.text).unwrap_or_default();
        let id = choose_id(root, order.id.as_deref(), &title(&opening, ""), None)?;

        let mut keys = scenario::draft(trace, standing);
        let mut warnings = Vec::new();
        let original =
            written_cases(root).into_iter().find(|it| case.is_some() && Suite::id_of(it) == case);
        if let Some(Value::Object(mut original)) = original {
            // Only what the user said is new. What it should have come to is as the scenario says.
            original.retain(|key, _| key != "state" && key != "simulate");
            original.extend(keys.remove_entry("turns"));
            keys = original;
            warnings.extend(
                trial.iter().filter(|it| it.status.verdict() != Verdict::Pass).map(never_passed),
            );
        } else {
            let as_it_was = Diagnostic::new(
                "the scenario expects what happened, and holds all that the user and the tools said",
            );
            warnings.push(
                as_it_was
                    .help("correct `expect` if it went wrong, and take out personal data")
                    .as_warning(),
            );
        }
        let mut keys = Value::from(keys);
        drafter.redactor.json(&mut keys);
        let mut draft = Draft::new(&id, Map::deserialize(keys).unwrap_or_default());
        draft.set("source", source);
        self.publish(&drafter, draft, None, warnings).await.map(Some)
    }

    async fn conversation(&self, id: &str) -> Result<Option<Talk>> {
        if !chat::nearest(&self.machine.dir).join(tackroom_chat::FOLDER).is_dir() {
            return Ok(None);
        }
        let engine = chat::open_records(&self.machine).await?;
        let read = async { Ok((engine.trace(id).await?, engine.standing(id).await?)) }.await;
        engine.close().await;
        match read {
            Ok((trace, standing)) => Ok(Some(Talk {
                trace,
                standing,
                source: json!({ "conversation": id }),
                trial: None,
            })),
            Err(ChatError::NotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    async fn rehearsal(&self, name: &str) -> Option<Talk> {
        let Record { trace, report, .. } = self.record(&self.find(name).await.ok()?).await.ok()?;
        trace
            .iter()
            .find(|event| matches!(event.kind, EventKind::Decided(Decision::Received { .. })))?;
        let ended = report
            .steps
            .last()
            .and_then(|visit| Standing::deserialize(visit.output.as_ref()?).ok());
        let source = json!({ "run": report.run, "status": report.status, "trial_of": report.case });
        Some(Talk { trace, standing: ended.unwrap_or_default(), source, trial: Some(report) })
    }
}
