//! Gives a conversation to a person.

use serde_json::{Value, json};
use tackroom_core::Decision;
use tackroom_store::HandoverChange;

use super::Turn;
use crate::Handover;
use crate::phrase::Stock;
use crate::state::{Desk, Task};

impl Turn<'_> {
    /// The queue gets the conversation in the same commit that tells the user so.
    pub(super) fn hand_over(&mut self, queue: &str, reason: &str, idempotency_key: Option<String>) {
        if self.state.desk.is_some() {
            return;
        }
        let id = format!("{}-{}", self.recorder.run, self.state.next_serial());
        let task = self.state.tasks.last();
        let mut handover = json!(Handover {
            id: id.clone(),
            conversation: self.recorder.conversation.to_owned(),
            user: self.state.user.clone(),
            queue: queue.to_owned(),
            reason: reason.to_owned(),
            use_case: task.map(|task| task.use_case.clone()),
            fields: task.map(Task::values).unwrap_or_default(),
            idempotency_key,
            opened: (self.parts.clock)(),
        });
        for part in ["reason", "fields"] {
            self.parts.redactor.json(&mut handover[part]);
        }
        let (queue, body) = (queue.to_owned(), Value::to_string(&handover));
        self.recorder.note(Decision::HandedOver {
            id: id.clone(),
            queue: queue.clone(),
            reason: reason.to_owned(),
        });
        self.recorder.handover = Some(HandoverChange::Open { id: id.clone(), queue, body });
        // The operator may do by hand what any of these was about to do.
        for task in &mut self.state.tasks {
            task.suspend();
            task.needs_consent = true;
        }
        (self.state.desk, self.state.ended) = (Some(Desk { id, has_replied: false }), None);
        self.form.clear();
        self.say(Stock::HandedOver);
    }
}
