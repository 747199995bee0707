//! Translates questions and answers for the client library, and steers it round its guesses.

use genai::ModelIden;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatRole, ContentPart, JsonSpec,
    MessageContent, StopReason, StreamEnd, ToolCall, ToolResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tackroom_core::Usage;

use crate::{Api, Call, Ending, Message, Question, Reasoning, Said};

/// Stands in for an empty reply or result, which APIs refuse.
const NOTHING: &str = "(nothing)";

/// What [`Reasoning::opaque`] holds. Only the model that wrote it can read it.
#[derive(Default, Serialize, Deserialize)]
struct Sealed {
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
    /// A block that goes back exactly as it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Value>,
}

pub(crate) struct Wire<'a> {
    pub(crate) api: Api,
    pub(crate) model: &'a str,
}

impl Wire<'_> {
    /// The library reads a last word such as `-max` or `-high` as a setting. A mark after the name
    /// stops that, and [`Self::options`] puts the true name into the request.
    pub(crate) fn identity(&self) -> ModelIden {
        let adapter = match self.api {
            Api::Anthropic => AdapterKind::Anthropic,
            Api::OpenaiResponses => AdapterKind::OpenAIResp,
            Api::OpenaiChat => AdapterKind::OpenAI,
        };
        ModelIden::new(adapter, format!("{}-named", self.model))
    }

    pub(crate) fn options(&self, question: &Question<'_>, max_tokens: u32) -> ChatOptions {
        let mut options = ChatOptions::default()
            .with_max_tokens(max_tokens)
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true);
        let mut extra = json!({"model": self.model});
        if self.api != Api::Anthropic {
            // This is not sent. It keeps the library from turning off the provider's own caching.
            options = options.with_cache_control(CacheControl::Ephemeral5m);
        }
        if self.api == Api::OpenaiResponses {
            // The library asks for summaries of reasoning, which not every model or account has.
            extra["reasoning"] = json!({});
            let messages = question.messages.iter().flat_map(|message| self.message(message));
            extra["input"] = messages.flat_map(input_items).collect();
        }
        if let Some(format) = question.format.filter(|_| question.tools.is_empty()) {
            if format.greedy && self.api == Api::OpenaiChat {
                extra["temperature"] = 0.into();
            }
            let mut loose = json!({"name": "answer", "schema": format.object(), "strict": false});
            match self.api {
                api if format.is_plain(api == Api::Anthropic) => {
                    let strict = JsonSpec::new("answer", format.object().clone());
                    options = options.with_response_format(strict);
                }
                // It has no loose mode, so the prompt's description has to do.
                Api::Anthropic => {}
                Api::OpenaiResponses => {
                    loose["type"] = "json_schema".into();
                    extra["text"] = json!({"format": loose});
                }
                Api::OpenaiChat => {
                    extra["response_format"] = json!({"type": "json_schema", "json_schema": loose});
                }
            }
        }
        options.with_extra_body(extra)
    }

    pub(crate) fn request(&self, question: &Question<'_>) -> ChatRequest {
        let mut messages: Vec<_> = question.messages.iter().flat_map(|m| self.message(m)).collect();
        let system = Some(question.system).filter(|text| !text.trim().is_empty());
        let mut request = ChatRequest::default();
        // Writing to the cache costs extra, and only tools or a routine question read it again.
        if self.api == Api::Anthropic && !question.tools.is_empty() {
            let cached = |message: ChatMessage| message.with_options(CacheControl::Ephemeral);
            // The last message is written; the one that was last before is read.
            for message in messages.iter_mut().rev().step_by(2).take(2) {
                message.options = Some(CacheControl::Ephemeral.into());
            }
            request.messages.extend(system.map(ChatMessage::system).map(cached));
        } else if self.api == Api::Anthropic && question.format.is_some_and(|it| it.routine) {
            // All but the last message is the same each time.
            if let Some(example) = messages.iter_mut().rev().nth(1) {
                example.options = Some(CacheControl::Ephemeral.into());
            }
            let system = system.map(ChatMessage::system);
            request.messages.extend(system.map(|it| it.with_options(CacheControl::Ephemeral)));
        } else {
            request.system = system.map(str::to_owned);
        }
        request.messages.extend(messages);
        let tools = question.tools.iter().map(|tool| {
            let tool = chat::Tool::new(tool.name.as_str())
                .with_description(&tool.description)
                .with_schema(tool.parameters.clone());
            // Responses would otherwise make every optional argument required.
            chat::Tool { strict: (self.api != Api::Anthropic).then_some(false), ..tool }
        });
        request.tools = (!question.tools.is_empty()).then(|| tools.collect());
        request
    }

    fn message(&self, message: &Message) -> Vec<ChatMessage> {
        let (results, texts) = match message {
            Message::Assistant(said) => return vec![ChatMessage::assistant(self.reply(said))],
            Message::User { results, texts } => (results, texts),
        };
        let results = results.iter().map(|result| {
            ContentPart::ToolResponse(ToolResponse::new(&result.id, or_nothing(&result.output)))
        });
        let results: Vec<_> = results.collect();
        let text =
            (!texts.is_empty()).then(|| ContentPart::from_text(or_nothing(&texts.join("\n\n"))));
        if self.api == Api::Anthropic {
            return vec![ChatMessage::user(results.into_iter().chain(text).collect::<Vec<_>>())];
        }
        let results = (!results.is_empty()).then(|| ChatMessage::tool(results));
        results.into_iter().chain(text.map(|text| ChatMessage::user(vec![text]))).collect()
    }

    fn reply(&self, said: &Said) -> MessageContent {
        let mut parts = Vec::new();
        for Reasoning { text, opaque } in &said.reasoning {
            let sealed = opaque.as_ref().and_then(|opaque| Sealed::deserialize(opaque).ok());
            let Some(sealed) = sealed.filter(|sealed| sealed.model == self.model) else { continue };
            match (sealed.block, sealed.signature) {
                (Some(block), _) => parts.push(ContentPart::from_custom(block, None)),
                (None, signature) => {
                    parts.extend(signature.map(ContentPart::ThoughtSignature));
                    parts.push(ContentPart::ReasoningContent(text.clone()));
                }
            }
        }
        if !said.text.trim().is_empty() || said.calls.is_empty() {
            parts.push(ContentPart::from_text(or_nothing(&said.text)));
        }
        parts.extend(said.calls.iter().map(|call| {
            ContentPart::ToolCall(ToolCall {
                call_id: call.id.clone(),
                fn_name: legal_name(&call.name),
                // Servers refuse a conversation that holds arguments which they cannot parse.
                fn_arguments: if call.input.is_object() { call.input.clone() } else { json!({}) },
                thought_signatures: None,
            })
        }));
        MessageContent::from_parts(parts)
    }

    pub(crate) fn is_whole(&self, end: &StreamEnd) -> bool {
        self.api != Api::OpenaiResponses || end.captured_stop_reason.is_some()
    }

    /// The usage is `None` if the server reported none.
    pub(crate) fn read(&self, end: StreamEnd) -> (Said, Ending, Option<Usage>) {
        let seal = |signature, block| {
            serde_json::to_value(Sealed { model: self.model.to_owned(), signature, block }).ok()
        };
        let sealed =
            |signature, block| Reasoning { text: String::new(), opaque: seal(signature, block) };
        let mut said = Said::default();
        for part in end.captured_content.into_iter().flatten() {
            match part {
                ContentPart::Text(text) => said.text.push_str(&text),
                ContentPart::ToolCall(call) => said.calls.push(Call {
                    id: call.call_id,
                    name: call.fn_name,
                    input: if call.fn_arguments == "" { json!({}) } else { call.fn_arguments },
                }),
                ContentPart::ThoughtSignature(mark) => {
                    said.reasoning.push(sealed(Some(mark), None))
                }
                ContentPart::Custom(block) => said.reasoning.push(sealed(None, Some(block.data))),
                // It follows the signature that it belongs to.
                ContentPart::ReasoningContent(text) => {
                    said.reasoning
                        .last_mut()
                        .into_iter()
                        .for_each(|last| last.text.push_str(&text));
                }
                ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
            }
        }
        if let Some(text) = end.captured_reasoning_content
            && said.reasoning.iter().all(|signed| signed.text.is_empty())
        {
            // Only chat completions take unsigned reasoning back.
            let opaque = seal(None, None).filter(|_| self.api == Api::OpenaiChat);
            said.reasoning.push(Reasoning { text, opaque });
        }
        let ending = match end.captured_stop_reason {
            Some(StopReason::MaxTokens(_)) => Ending::CutOff,
            Some(StopReason::ContentFilter(_)) => Ending::Refused,
            _ => Ending::Complete,
        };
        (said, ending, end.captured_usage.and_then(usage))
    }
}

/// A message as Responses items. The library writes an assistant's text as an output item that
/// lacks required fields, which strict servers refuse.
fn input_items(message: ChatMessage) -> impl Iterator<Item = Value> {
    let role = if message.role == ChatRole::Assistant { "assistant" } else { "user" };
    message.content.into_iter().filter_map(move |part| {
        Some(match part {
            ContentPart::Text(text) => json!({"type": "message", "role": role, "content": text}),
            ContentPart::ThoughtSignature(sealed) => {
                json!({"type": "reasoning", "encrypted_content": sealed, "summary": []})
            }
            ContentPart::ToolCall(call) => json!({
                "type": "function_call",
                "call_id": call.call_id,
                "name": call.fn_name,
                "arguments": call.fn_arguments.to_string(),
            }),
            ContentPart::ToolResponse(result) => json!({
                "type": "function_call_output",
                "call_id": result.call_id,
                "output": result.content,
            }),
            _ => return None,
        })
    })
}

fn usage(reported: chat::Usage) -> Option<Usage> {
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or(0)).unwrap_or(0);
    let details = reported.prompt_tokens_details.unwrap_or_default();
    let (cache_read, cache_write) =
        (count(details.cached_tokens), count(details.cache_creation_tokens));
    let input = count(reported.prompt_tokens).saturating_sub(cache_read + cache_write);
    let usage = Usage { input, output: count(reported.completion_tokens), cache_read, cache_write };
    // No real call uses no tokens.
    (usage != Usage::default()).then_some(usage)
}

fn or_nothing(text: &str) -> &str {
    if text.trim().is_empty() { NOTHING } else { text }
}

/// A model can invent a tool's name that its own API then refuses to take back.
fn legal_name(name: &str) -> String {
    let legal = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    if name.is_empty() { "unnamed".to_owned() } else { legal.take(64).collect() }
}
