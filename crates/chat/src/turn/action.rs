//! The action executor: records the intent, calls the tool under one key, and states the outcome.

use serde_json::json;
use tackroom_core::{Activity, Decision};
use tackroom_tool::{Call, Effect, Outcome, Purpose, Status};

use super::{Turn, composer, policy};
use crate::answer::word;
use crate::contract::DEFAULT_QUEUE;
use crate::error::Halt;
use crate::phrase::Stock;
use crate::pulse::Pulse;
use crate::state::Intent;
use crate::{Ending, PendingAction};

impl Turn<'_> {
    pub(super) async fn act(&mut self, action: PendingAction) -> Result<(), Halt> {
        // Once the tool has answered, no model may stand between its outcome and the user.
        self.translate().await;
        self.calls_left = 0;

        let PendingAction { kind: tool, payload_hash: hash, payload } = action.clone();
        let key = self.recorder.key_of(&hash);
        self.recorder.note(Decision::Intended {
            tool,
            payload: payload.into(),
            hash,
            key: key.clone(),
        });
        self.state
            .tasks
            .last_mut()
            .into_iter()
            .for_each(|task| task.pending = Some(action.clone()));
        self.state.intent = Some(Intent { action, key });
        self.hold_open().await?;
        self.carry_out(false).await
    }

    /// Commits the turn as far as it has come, and with it the claim to finish it.
    pub(super) async fn hold_open(&mut self) -> Result<(), Halt> {
        self.draft.pulse = (self.parts.clock)();
        self.state.open = Some(self.draft.clone());
        self.recorder.commit(&mut self.state, None).await
    }

    /// Calls the tool of the recorded intent, if there is one. It may have been called before if `again`.
    pub(super) async fn carry_out(&mut self, again: bool) -> Result<(), Halt> {
        let Some(Intent { action, key }) = self.state.intent.clone() else { return Ok(()) };
        let id = self.announce(&action.kind, &action.payload);
        let (user, conversation) = (self.state.user.clone(), self.recorder.conversation);
        let purpose = Purpose::Act { key: &key, again };
        let call = Call { arguments: &action.payload, user: &user, conversation, purpose };
        let (call, mut pulse) = Pulse::during(self.parts.backend.call(&action.kind, call));
        let hold = async {
            while pulse.is_due().await {
                if let Err(Halt::Overtaken) = self.hold_open().await {
                    return Err(Halt::Overtaken);
                }
            }
            Ok(())
        };
        // A call is never cut short, even if the turn is lost: that would only add to the doubt.
        let (mut outcome, held) = tokio::join!(call, hold);
        held?;
        self.state.intent = None;
        self.report(id, &action.kind, &mut outcome);
        self.recorder.note(Decision::Acted { key: key.clone(), effect: word(outcome.effect) });
        // What was looked up before the action may no longer be so.
        self.fetched.clear();
        self.conclude(&action, &key, &outcome);
        // Another use case's lookups may take long, and the outcome must not wait for them.
        if self.state.tasks.is_empty() || self.state.desk.is_some() {
            Ok(())
        } else {
            self.hold_open().await
        }
    }

    fn conclude(&mut self, action: &PendingAction, key: &str, outcome: &Outcome) {
        let Outcome { envelope, effect, detail } = outcome;
        let Some(task) = self.state.tasks.last_mut() else { return };
        (task.pending, task.needs_consent) = (None, true);
        let ending = match (effect, envelope.status) {
            (Effect::Done, _) => Ending::Ok,
            // The same payload has the same key, so a second yes cannot act twice.
            (Effect::None, Status::RetryableError) => return self.say(Stock::TryAgain),
            (Effect::None, _) => Ending::Failed,
            (Effect::Unknown, _) => Ending::HandedOff,
        };
        let mut scope = policy::scope(task, action.payload.clone(), &self.state.user);
        scope.insert("result".to_owned(), json!(envelope));
        let (said, problem) =
            composer::outcome(self.parts.contracts.get(&task.use_case), ending, &scope);
        problem.into_iter().for_each(|text| self.recorder.did(Activity::Notice { text }));
        self.draft.lines.extend(said.iter().cloned());
        if ending == Ending::Ok {
            self.draft
                .files
                .extend(envelope.data["files"].as_array().into_iter().flatten().cloned());
        } else if ending == Ending::HandedOff {
            let reason = format!("It is not known whether `{}` took effect: {detail}", action.kind);
            self.hand_over(DEFAULT_QUEUE, &reason, Some(key.to_owned()));
        }
        self.end(ending);
        if let Some(ended) = &mut self.state.ended {
            (ended.said, ended.result) = (said, Some(envelope.brief()));
        }
    }
}
