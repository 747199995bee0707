//! Whatever says what a message means: a model, or an agent's CLI in a model's place.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::BoxFuture;
use serde_json::Value;
use tackroom_core::{Schema, Spend};
use tackroom_model::{Ending, Failure, Format, Message, Model, Question, Said};

/// One question. All but `situation` and `message` is the same from turn to turn.
#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    pub system: &'a str,
    /// Questions with their answers.
    pub examples: &'a [(String, String)],
    /// Where the conversation stands. It may be empty.
    pub situation: &'a str,
    /// What is to be read, as JSON.
    pub message: &'a str,
    pub schema: &'a Schema,
}

#[derive(Debug)]
pub struct Interpretation {
    /// Not yet checked against the schema.
    pub output: Result<Value, Silence>,
    pub spent: Vec<Spend>,
}

#[derive(Debug)]
pub enum Silence {
    /// There was no answer.
    Down(String),
    /// There was one, and it is not JSON.
    Garbled(String),
}

pub trait Interpreter: fmt::Debug + Send + Sync {
    fn interpret<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Interpretation>;
}

/// A model that is called directly.
#[derive(Debug)]
pub struct Direct {
    model: Model,
    /// False once the model has refused to be given a temperature.
    is_greedy: AtomicBool,
}

/// For an engine that takes only forms and buttons.
#[derive(Debug)]
pub struct NoModel;

impl Interpreter for NoModel {
    fn interpret<'a>(&'a self, _: Prompt<'a>) -> BoxFuture<'a, Interpretation> {
        let output = Err(Silence::Down("there is no model".to_owned()));
        Box::pin(std::future::ready(Interpretation { output, spent: Vec::new() }))
    }
}

impl Prompt<'_> {
    /// All of it as one text, for a reader that takes no conversation.
    pub fn flattened(&self) -> String {
        let examples = self.examples.iter().map(|(question, answer)| {
            format!("<example>\n{question}\n\nAnswer: {answer}\n</example>\n\n")
        });
        let examples: String = examples.collect();
        format!("{}\n\n{examples}{}\n\n{}", self.system, self.situation, self.message)
    }
}

impl Direct {
    pub fn new(model: Model) -> Self {
        Self { model, is_greedy: AtomicBool::new(true) }
    }

    /// A request that the server turns away is no call, so it is mended and sent again.
    async fn ask(&self, prompt: Prompt<'_>) -> Interpretation {
        let examples = prompt.examples.iter().flat_map(|(question, answer)| {
            let answer = Said { text: answer.clone(), ..Said::default() };
            [Message::user(question), Message::Assistant(answer)]
        });
        let texts = [prompt.situation, prompt.message].into_iter().filter(|text| !text.is_empty());
        let last = Message::User { results: Vec::new(), texts: texts.map(str::to_owned).collect() };
        let mut messages: Vec<_> = examples.chain([last]).collect();
        let mut may_redial = true;
        loop {
            let is_greedy = self.is_greedy.load(Ordering::Relaxed);
            let (system, format) = (prompt.system, Format::new(prompt.schema).routine(is_greedy));
            let question =
                Question { system, messages: &messages, tools: &[], format: Some(&format) };
            let answer = match self.model.ask(&question, || ()).await {
                Ok(answer) => answer,
                Err(Failure::Broken { reason }) if is_greedy && reason.contains("temperature") => {
                    self.is_greedy.store(false, Ordering::Relaxed);
                    continue;
                }
                Err(Failure::Overflow { .. }) if messages.len() > 1 => {
                    let examples = messages.len() / 2;
                    messages.drain(examples * 2 / 3 * 2..examples * 2);
                    continue;
                }
                Err(failure) if may_redial && failure.is_hang_up() => {
                    may_redial = false;
                    continue;
                }
                Err(failure) => {
                    let output = Err(Silence::Down(failure.to_string()));
                    return Interpretation { output, spent: Vec::new() };
                }
            };
            let output = match answer.ending {
                Ending::Complete => format.read(&answer.said.text).ok_or("its reply is not JSON"),
                Ending::CutOff => Err("its reply was cut off at `max_tokens`"),
                Ending::Refused => Err("its provider's filter stopped the reply"),
            };
            let output = output.map_err(|why| Silence::Garbled(why.to_owned()));
            return Interpretation { output, spent: vec![answer.spend] };
        }
    }
}

impl Interpreter for Direct {
    fn interpret<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Interpretation> {
        Box::pin(self.ask(prompt))
    }
}
