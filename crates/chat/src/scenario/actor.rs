//! A user whom a model plays.

use serde::Deserialize;
use serde_json::{Value, json};
use tackroom_core::{Schema, Spend};

use super::SimulateSpec;
use crate::turn::{object, quoted};
use crate::{Interpretation, Interpreter, Prompt, Silence};

const MAX_TURNS: u8 = 12;

const PART: &str = r#"You play a user who writes to a support assistant. Its latest reply is the quoted last line.
Write your next message, short and in your own words. Give only the facts below, and invent none.
Answer with JSON: {"say":MESSAGE}. Once the assistant has said that your goal is met, or that it cannot be, answer {"say":""}."#;

const NOT_YET: &str = "The assistant is still waiting for you, and has not acted. Answer it.";

pub(super) struct Actor<'a> {
    model: &'a dyn Interpreter,
    system: String,
    /// Who said what, but for the latest reply.
    talk: String,
    turns_left: u8,
    pub(super) spent: Vec<Spend>,
}

#[derive(Deserialize)]
struct Speech {
    say: String,
}

impl<'a> Actor<'a> {
    pub(super) fn new(spec: &SimulateSpec, model: &'a dyn Interpreter) -> Self {
        let system = format!(
            "{PART}\n\nYour goal: {}\nFacts: {}",
            spec.goal,
            Value::from(spec.facts.clone())
        );
        let turns_left = spec.max_turns.map_or(MAX_TURNS, Into::into);
        Self { model, system, talk: String::new(), turns_left, spent: Vec::new() }
    }

    /// Its next message, or `None` once it has left. One that would leave while the assistant
    /// `is_waiting` is asked once more, since models take "Shall I go ahead?" for the end.
    pub(super) async fn speak(
        &mut self,
        reply: &str,
        is_waiting: bool,
    ) -> Result<Option<String>, String> {
        let Some(left) = self.turns_left.checked_sub(1) else { return Ok(None) };
        self.turns_left = left;
        let mut said = self.ask(reply, "").await?;
        if said.is_empty() && is_waiting {
            said = self.ask(reply, NOT_YET).await?;
        }
        self.talk.push_str(&format!(
            "The assistant said: {}\nYou said: {}\n",
            quoted(reply),
            quoted(&said)
        ));
        Ok(Some(said).filter(|said| !said.is_empty()))
    }

    async fn ask(&mut self, reply: &str, reminder: &str) -> Result<String, String> {
        let schema = Schema::new(object([("say", json!({ "type": "string" }))], []))
            .map_err(|why| why.to_string())?;
        let (situation, message) = (format!("{}{reminder}", self.talk), quoted(reply));
        let prompt = Prompt {
            system: &self.system,
            examples: &[],
            situation: situation.trim_end(),
            message: &message,
            schema: &schema,
        };
        let Interpretation { output, spent } = self.model.interpret(prompt).await;
        self.spent.extend(spent);
        let output = output.map_err(|(Silence::Down(why) | Silence::Garbled(why))| why);
        let speech =
            output.and_then(|output| Speech::deserialize(output).map_err(|why| why.to_string()));
        speech
            .map(|speech| speech.say.trim().to_owned())
            .map_err(|why| format!("the simulated user gave no message: {why}"))
    }
}
