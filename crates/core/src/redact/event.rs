//! Which parts of an event hold what a person, a model or a tool wrote.

use super::Redactor;
use crate::{Action, Activity, EventKind};

impl Redactor {
    /// Redacts an event's free text. Ids and our own paths stay, or the run could not be resumed.
    pub fn event(&self, event: &mut EventKind) {
        use EventKind as E;
        match event {
            E::RunStarted(start) => {
                self.string(&mut start.work.title);
                self.string(&mut start.work.body);
            }
            E::Prepared { inputs, prepared, .. } => {
                self.json(inputs);
                self.json(prepared);
            }
            E::Listed { items } => items.iter_mut().for_each(|item| self.json(item)),
            E::Called { inputs, part, .. } => {
                self.json(inputs);
                if let Some(part) = part {
                    self.string(&mut part.work.title);
                    self.string(&mut part.work.body);
                }
            }
            E::Returned { output } => output.iter_mut().for_each(|output| self.json(output)),
            E::AttemptEnded { reply, .. } | E::Joined { reply } => {
                self.string(&mut reply.text);
                reply.output.iter_mut().for_each(|output| self.json(output));
                reply.failure.iter_mut().for_each(|failure| self.string(failure));
            }
            E::Replayed { stale, .. } => stale.iter_mut().for_each(|cause| self.string(cause)),
            E::Checked(finding) => self.string(&mut finding.log),
            E::RunStopped { reason: text, .. }
            | E::SettingUp { command: text }
            | E::Changed { diff: text }
            | E::Waiting { reason: text, .. }
            | E::Judged { reason: text, .. }
            | E::Asked { question: text, .. }
            | E::Answered { reason: text, .. }
            | E::Routed { reason: text, .. } => self.string(text),
            E::Decided(decision) => {
                let (json, text) = decision.content();
                json.into_iter().for_each(|json| self.json(json));
                text.into_iter().for_each(|text| self.string(text));
            }
            E::Agent(activity) => self.activity(activity),
            E::WorkspaceReady
            | E::RunResumed { .. }
            | E::Tick
            | E::VisitStarted { .. }
            | E::AttemptStarted { .. }
            | E::Snapshot { .. }
            | E::AttemptCut { .. }
            | E::Judging { .. }
            | E::Checking { .. }
            | E::Graded(_)
            | E::VisitEnded { .. }
            | E::Adopted { .. }
            | E::Merged { .. }
            | E::Delivered(_)
            | E::Rewound { .. }
            | E::Restored { .. } => {}
        }
    }

    fn activity(&self, activity: &mut Activity) {
        match activity {
            Activity::Instructions { text, .. }
            | Activity::Prompt { text }
            | Activity::Message { text }
            | Activity::Notice { text } => self.string(text),
            Activity::Reasoning { text, opaque } => {
                self.string(text);
                opaque.iter_mut().for_each(|opaque| self.json(opaque));
            }
            Activity::ToolCall(call) => {
                self.string(&mut call.name);
                self.json(&mut call.input);
                call.action.iter_mut().flat_map(Action::texts).for_each(|text| self.string(text));
            }
            Activity::ToolResult(result) => self.string(&mut result.output),
            Activity::Session { .. } | Activity::Spent(_) => {}
        }
    }
}
