//! The tool executor: every call goes through here, for the conversation's own user, and is traced.

use serde_json::{Map, Value};
use tackroom_core::{Activity, ToolCall, ToolResult};
use tackroom_tool::{Call, Outcome, Purpose, Status};

use super::Turn;
use crate::ToolReport;
use crate::message::check_depth;

/// Up to this size the trace has a result whole, so that a scenario can be made from it.
const TRACED_BYTES: usize = 16 << 10;

impl Turn<'_> {
    pub(super) async fn execute(
        &mut self,
        tool: &str,
        arguments: &Map<String, Value>,
        purpose: Purpose<'_>,
    ) -> Outcome {
        let id = self.announce(tool, arguments);
        let (user, conversation) = (&self.state.user, self.recorder.conversation);
        let mut outcome =
            self.parts.backend.call(tool, Call { arguments, user, conversation, purpose }).await;
        self.report(id, tool, &mut outcome);
        outcome
    }

    /// Traces a call, and returns its id.
    pub(super) fn announce(&mut self, tool: &str, arguments: &Map<String, Value>) -> String {
        let id = self.recorder.next_call_id();
        let call = ToolCall {
            id: id.clone(),
            name: tool.to_owned(),
            input: arguments.clone().into(),
            action: None,
        };
        self.recorder.did(Activity::ToolCall(call));
        id
    }

    pub(super) fn report(&mut self, id: String, tool: &str, outcome: &mut Outcome) {
        let Outcome { envelope, detail, .. } = outcome;
        if let Err(why) = check_depth(&envelope.data) {
            (envelope.data, *detail) = (Value::Null, format!("its answer {why}, and was dropped"));
        }
        let whole =
            serde_json::to_string(envelope).ok().filter(|whole| whole.len() <= TRACED_BYTES);
        let output = whole.unwrap_or_else(|| envelope.brief().to_string());
        let ok = envelope.status == Status::Ok;
        self.recorder.did(Activity::ToolResult(ToolResult { id, ok, malformed: false, output }));
        if !detail.is_empty() {
            self.recorder.did(Activity::Notice { text: format!("`{tool}`: {detail}") });
        }
        let (status, reason_code) = (envelope.status, envelope.reason_code.clone());
        self.draft.tool_results.push(ToolReport { tool: tool.to_owned(), status, reason_code });
    }
}
