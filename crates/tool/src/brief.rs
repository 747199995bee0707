//! Cuts a result down to what a model should read.

use serde_json::{Value, json};

use crate::Envelope;

/// The most JSON that a brief result's data takes.
const ROOM: usize = 1500;

/// How much of each string, list and nesting is kept, from the mildest cut to the hardest.
const CUTS: [Cut; 5] = [
    Cut { chars: 400, entries: 20, depth: 6 },
    Cut { chars: 200, entries: 8, depth: 4 },
    Cut { chars: 100, entries: 3, depth: 4 },
    Cut { chars: 60, entries: 3, depth: 2 },
    Cut { chars: 40, entries: 3, depth: 1 },
];

#[derive(Clone, Copy)]
struct Cut {
    chars: usize,
    /// Of a list. An object keeps four times as many, since its keys all differ in meaning.
    entries: usize,
    depth: usize,
}

impl Envelope {
    /// The envelope as JSON, with its data cut short. Each cut says what is missing.
    pub fn brief(&self) -> Value {
        let fits = |data: &Value| data.to_string().len() <= ROOM;
        let data = if fits(&self.data) {
            self.data.clone()
        } else {
            let shortened = CUTS.iter().map(|cut| cut.apply(&self.data)).find(fits);
            shortened.unwrap_or_else(|| "… too long to show".into())
        };
        json!({
            "status": self.status,
            "reasonCode": self.reason_code,
            "agentHint": self.agent_hint,
            "data": data,
        })
    }
}

impl Cut {
    fn apply(self, value: &Value) -> Value {
        let inner = Self { depth: self.depth.saturating_sub(1), ..self };
        let more = |all: usize, kept: usize| (all > kept).then(|| format!("… {} more", all - kept));
        let entries = if self.depth == 0 { 0 } else { self.entries };
        match value {
            Value::String(text) => match text.char_indices().nth(self.chars) {
                Some((end, _)) => format!("{}…", &text[..end]).into(),
                None => value.clone(),
            },
            Value::Array(items) => (items.iter().take(entries).map(|item| inner.apply(item)))
                .chain(more(items.len(), entries).map(Value::from))
                .collect(),
            Value::Object(fields) => (fields.iter().take(entries * 4))
                .map(|(key, field)| (key.clone(), inner.apply(field)))
                .chain(more(fields.len(), entries * 4).map(|note| ("…".to_owned(), note.into())))
                .collect(),
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Outcome;

    fn brief(data: Value) -> Value {
        Outcome::answered(data).envelope.brief()["data"].take()
    }

    fn any(random: &mut fastrand::Rng, depth: u8) -> Value {
        let text = |random: &mut fastrand::Rng| "é\"".repeat(1 << random.u8(..10));
        let size = random.usize(..30);
        match random.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => random.i64(..).into(),
            1 => text(random).into(),
            2 => (0..size).map(|_| any(random, depth - 1)).collect(),
            _ => (0..size).map(|_| (text(random), any(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn a_short_result_is_whole_and_a_long_list_says_how_much_is_missing() {
        assert_eq!(brief(json!({"case": [1, 2]})), json!({"case": [1, 2]}));
        let cut = brief(json!({"rows": vec![1; 5000], "case": "D-7"}));
        assert_eq!((&cut["case"], &cut["rows"][20]), (&json!("D-7"), &json!("… 4980 more")));
    }

    #[test]
    fn no_result_is_long() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..100 {
            assert!(brief(any(&mut random, 2)).to_string().len() <= ROOM);
        }
    }
}
