//! Translates claude's `stream-json` events, and tells from them how its turn ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use tackroom_core::{Action, Activity, Reply, Spend, ToolCall, ToolResult};

use super::ledger::Ledger;
use super::{PROGRAM, tools};
use crate::Outcome;
use crate::headless::{
    OutputSchema, Reader, fell_short, is_transient, items, quote, relative, status_after, string,
    texts, until,
};

/// The longest that claude may wait before it retries. A longer wait must not count as work.
const OWN_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Events {
    workspace: PathBuf,
    schema: Option<OutputSchema>,
    /// The tools that `tools:` asked for. claude ignores a name that it does not know.
    expected: Vec<String>,
    ledger: Ledger,
    notice: Option<Activity>,
    began: bool,
    /// The `message_start` of the call that is streaming, and when it came.
    streaming: Option<(Value, Instant)>,
    /// Calls that deliver the structured output: they are the answer, not work.
    deliveries: HashSet<String>,
    /// claude's name for the last API error.
    error: Option<String>,
    resets_in: Option<Duration>,
    result: Option<Value>,
    given_up: Option<Outcome>,
}

impl Reader for Events {
    fn read(&mut self, event: &Value, trace: &mut Vec<Activity>) {
        match event["type"].as_str().unwrap_or_default() {
            "system" => self.system(event, trace),
            "stream_event" => trace.extend(self.partial(event).map(Activity::Spent)),
            "assistant" => self.assistant(event, trace),
            "user" => self.user(event, trace),
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                self.resets_in =
                    until(&limit["resetsAt"]).filter(|_| limit["status"] == "rejected");
            }
            "result" => {
                // This is also all that claude prints when it cannot find a conversation.
                if event["subtype"] != "error_during_execution" {
                    self.begin(event, trace);
                }
                trace.extend(self.ledger.settle(event).into_iter().map(Activity::Spent));
                self.result = Some(event.clone());
            }
            _ => {}
        }
    }

    fn gave_up(&self) -> bool {
        self.given_up.is_some()
    }

    fn finish(mut self, trace: &mut Vec<Activity>) -> Option<Outcome> {
        let outcome = self.given_up.take().or_else(|| Some(self.conclude(self.result.as_ref()?)));
        trace.extend(self.ledger.close().map(Activity::Spent));
        outcome
    }
}

impl Events {
    pub(super) fn new(
        workspace: &Path,
        schema: Option<OutputSchema>,
        expected: Vec<String>,
        ledger: Ledger,
        notice: Option<Activity>,
    ) -> Self {
        Self {
            workspace: workspace.to_owned(),
            schema,
            expected,
            ledger,
            notice,
            began: false,
            streaming: None,
            deliveries: HashSet::new(),
            error: None,
            resets_in: None,
            result: None,
            given_up: None,
        }
    }

    fn begin(&mut self, event: &Value, trace: &mut Vec<Activity>) {
        if !std::mem::replace(&mut self.began, true) {
            trace.push(Activity::Session {
                agent: PROGRAM.name.to_owned(),
                version: string(&event["claude_code_version"]),
                model: string(&event["model"]),
                id: string(&event["session_id"]),
            });
            trace.extend(self.notice.take());
        }
    }

    fn system(&mut self, event: &Value, trace: &mut Vec<Activity>) {
        match event["subtype"].as_str().unwrap_or_default() {
            "init" => {
                self.begin(event, trace);
                self.ledger.estimates |= event["apiKeySource"] == "none";
                let lacks = |tool: &&String| {
                    event["tools"]
                        .as_array()
                        .is_some_and(|has| !has.contains(&tool.as_str().into()))
                };
                if let Some(tool) = self.expected.iter().find(lacks) {
                    let reason =
                        format!("claude has no tool `{tool}`; correct the agent's `tools`");
                    self.given_up = Some(Outcome::Broken { reason });
                }
            }
            "api_retry" => {
                let wait = Duration::from_millis(event["retry_delay_ms"].as_u64().unwrap_or(0));
                let status = event["error_status"].as_u64();
                if status == Some(429) || wait > OWN_WAIT && status.is_none_or(is_transient) {
                    let why = status.map_or("no answer".into(), |status| format!("HTTP {status}"));
                    let reason = format!("claude's provider is unavailable ({why})");
                    let retry_after = self.resets_in.or(Some(wait));
                    self.given_up.get_or_insert(Outcome::Unavailable { reason, retry_after });
                }
            }
            "model_fallback" | "informational" => {
                trace.extend(string(&event["content"]).map(|text| Activity::Notice { text }));
            }
            _ => {}
        }
    }

    fn partial(&mut self, event: &Value) -> Option<Spend> {
        let inner = &event["event"];
        match inner["type"].as_str()? {
            "message_start" => {
                self.streaming = Some((event.clone(), Instant::now()));
                self.count(&inner["message"], &inner["message"]["usage"])
            }
            "message_delta" => {
                let (start, since) = self.streaming.take()?;
                let waited = start["ttft_ms"].as_u64().unwrap_or(0);
                let latency_ms =
                    u64::try_from(since.elapsed().as_millis()).ok().map(|ms| ms + waited);
                Some(Spend {
                    latency_ms,
                    ..self.count(&start["event"]["message"], &inner["usage"])?
                })
            }
            _ => None,
        }
    }

    fn count(&mut self, message: &Value, usage: &Value) -> Option<Spend> {
        self.ledger.count(
            message["id"].as_str().unwrap_or_default(),
            message["model"].as_str(),
            usage,
        )
    }

    fn assistant(&mut self, event: &Value, trace: &mut Vec<Activity>) {
        self.begin(event, trace);
        let (message, is_main) = (&event["message"], event["parent_tool_use_id"].is_null());
        if is_main {
            self.error = string(&event["error"]);
        }
        // claude words its own errors as messages from the model.
        if event["error"].is_string() || message["model"] == "<synthetic>" {
            trace.push(Activity::Notice { text: texts(&message["content"]).join("\n") });
            return;
        }
        trace.extend(self.count(message, &message["usage"]).map(Activity::Spent));
        for block in items(&message["content"]) {
            let field = |name: &str| string(&block[name]).unwrap_or_default();
            match field("type").as_str() {
                "text" if is_main => trace.push(Activity::Message { text: field("text") }),
                "thinking" if is_main && !field("thinking").is_empty() => {
                    trace.push(Activity::Reasoning { text: field("thinking"), opaque: None });
                }
                "tool_use" if block["name"] == "StructuredOutput" => {
                    self.deliveries.insert(field("id"));
                }
                "tool_use" => {
                    let (name, input) = (field("name"), block["input"].clone());
                    let action = Action::of(&name, &input, |path| relative(&self.workspace, path));
                    trace.push(Activity::ToolCall(ToolCall {
                        id: field("id"),
                        name,
                        input,
                        action,
                    }));
                }
                _ => {}
            }
        }
    }

    fn user(&self, event: &Value, trace: &mut Vec<Activity>) {
        let content = &event["message"]["content"];
        // A skill's body, or what a hook told the model.
        if event["isSynthetic"] == true {
            let source = || PROGRAM.name.to_owned();
            let told = |text: &str| Activity::Instructions { source: source(), text: text.into() };
            trace.extend(texts(content).into_iter().map(told));
        }
        for block in items(content) {
            if let Some(id) =
                string(&block["tool_use_id"]).filter(|id| !self.deliveries.contains(id))
            {
                let output = texts(&block["content"]).join("\n");
                let failed = block["is_error"] == true;
                // A command that was left running has not exited 0.
                let ok = !failed && event["tool_use_result"]["backgroundTaskId"].is_null();
                let malformed = failed && tools::was_malformed(&output);
                trace.push(Activity::ToolResult(ToolResult { id, ok, malformed, output }));
            }
        }
    }

    fn conclude(&self, result: &Value) -> Outcome {
        let errors = items(&result["errors"]).iter().filter_map(Value::as_str);
        let said = string(&result["result"]).unwrap_or_else(|| Vec::from_iter(errors).join("; "));
        let subtype = result["subtype"].as_str().unwrap_or("success");
        let ending = result["terminal_reason"].as_str().unwrap_or_default();
        let error = self.error.as_deref().unwrap_or_default();
        if subtype == "success" && result["is_error"] != true && error.is_empty() {
            return self.answer(result, said);
        }
        let status =
            result["api_error_status"].as_u64().or_else(|| status_after("API Error: ", &said));
        let reason = format!("claude: {}", quote(if said.is_empty() { subtype } else { &said }));
        let broken = |advice: &str| Outcome::Broken { reason: format!("{reason} ({advice})") };
        let is_outage = match error {
            "rate_limit" | "billing_error" | "overloaded" => true,
            "server_error" | "unknown" => status.is_none_or(is_transient),
            _ => status.is_some_and(is_transient),
        };
        match (subtype, ending, error) {
            ("error_max_budget_usd", ..) => Outcome::Stopped,
            ("error_max_turns" | "error_max_structured_output_retries", ..)
            | (_, "prompt_too_long" | "blocking_limit" | "rapid_refill_breaker", _)
            | (.., "max_output_tokens") => fell_short(&reason),
            _ if is_outage => Outcome::Unavailable { reason, retry_after: self.resets_in },
            _ if error == "authentication_failed" || matches!(status, Some(401 | 403)) => {
                broken("run `claude auth login`, or check ANTHROPIC_API_KEY")
            }
            (.., "model_not_found") => broken("check the agent's `model`"),
            _ => broken("check the agent's `model` and `args`, and claude's own settings"),
        }
    }

    fn answer(&self, result: &Value, text: String) -> Outcome {
        if result["num_turns"] == 0 {
            let reason = format!("claude asked no model; check its hooks. {}", quote(&text));
            return Outcome::Broken { reason };
        }
        let given = result.get("structured_output").filter(|output| !output.is_null());
        let output = self.schema.as_ref().zip(given).map(|(schema, it)| schema.restore(it.clone()));
        // claude repeats the output as its text, in the form that it was asked for.
        let repeats =
            output.is_some() && serde_json::from_str::<Value>(&text).ok().as_ref() == given;
        Outcome::Replied(Reply {
            text: if repeats { String::new() } else { text },
            output,
            failure: None,
        })
    }
}
