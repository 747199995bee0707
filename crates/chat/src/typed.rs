//! A line typed in a terminal as a message: words, a `/button`, or a whole message in JSON.

use serde_json::{Map, Value};

use crate::{Answer, ChatError, Message, Outline};

impl Message {
    /// How to press a button or fill in a form where there are only lines.
    pub const TYPED_HELP: &str = "/start USE_CASE, /set FIELD VALUE, /confirm, /decline, /cancel, /human, or a message in JSON";

    /// `last` is the answer that the line responds to: `/confirm` is for what that showed.
    pub fn typed(
        id: String,
        line: &str,
        last: Option<&Answer>,
        use_cases: &[Outline],
    ) -> Result<Self, ChatError> {
        let invalid = |why: String| ChatError::Invalid(why);
        if let Ok(mut whole) = serde_json::from_str::<Map<String, Value>>(line) {
            whole.entry("id").or_insert(id.into());
            return serde_json::from_value(whole.into()).map_err(|why| invalid(why.to_string()));
        }
        let Some(button) = line.strip_prefix('/') else { return Ok(Self::text(id, line)) };
        let mut message = Self { id, ..Self::default() };
        match first_word(button) {
            ("start", name) if !name.is_empty() => message.start = Some(name.to_owned()),
            ("set", rest)
                if let (field, text) = first_word(rest)
                    && !text.is_empty() =>
            {
                let value = match last.and_then(|last| schema_of(field, last, use_cases)) {
                    Some(schema) if schema["type"] == "string" => text.into(),
                    _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
                };
                message.fields = Some(Map::from_iter([(field.to_owned(), value)]));
            }
            ("confirm", "") => {
                let pending = last.and_then(|last| last.state.pending_action.as_ref());
                let pending = pending
                    .ok_or_else(|| invalid("nothing has been shown to confirm".to_owned()))?;
                message.confirm = Some(pending.payload_hash.clone());
            }
            ("decline", "") => message.decline = true,
            ("cancel", "") => message.cancel = true,
            ("human", "") => message.hand_over = true,
            _ => return Err(invalid(format!("type your message, or {}", Self::TYPED_HELP))),
        }
        Ok(message)
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn schema_of<'a>(field: &str, last: &'a Answer, use_cases: &'a [Outline]) -> Option<&'a Value> {
    let active =
        use_cases.iter().find(|outline| Some(&outline.name) == last.state.active_use_case.as_ref());
    let asked = last.form.iter().find(|asked| asked.field_id == field);
    asked.map(|asked| &asked.schema).or_else(|| active?.fields.get(field))
}
