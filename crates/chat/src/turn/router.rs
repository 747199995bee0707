//! The intent router: asks the model what a message means, in at most two calls.
//!
//! With no use case under way, the first call only routes. Otherwise it reads the message for the
//! active one. The second checks a yes, or reads the message for a use case that has just begun.

use jiff::Timestamp;
use serde_json::Value;
use tackroom_core::{Activity, Decision};

use super::citation::Sources;
use super::prompts::{Brief, quoted};
use super::resolver::Data;
use super::{Turn, context, gate, schemas};
use crate::command::Command;
use crate::contract::UseCase;
use crate::message::{check_depth, is_language};
use crate::phrase::Stock;
use crate::state::Task;
use crate::{Interpretation, Message, Prompt, Silence};

impl Turn<'_> {
    pub(super) async fn understand(&mut self, text: &str, message: &Message, arrived: Timestamp) {
        let said = quoted(text);
        let commands = match self.active() {
            None => self.route(&said, message).await,
            Some(index) => self.read_for(index, text, message).await,
        };
        let Some(mut commands) = commands else { return };
        // A button may come with its label as text, and is pressed only once.
        commands.retain(|command| !(message.cancel && *command == Command::Cancel));
        if commands.contains(&Command::Confirm)
            && let Err(why) = self.hears_a_yes(&said, arrived).await
        {
            commands.retain(|command| *command != Command::Confirm);
            self.recorder.note(Decision::Commanded {
                command: "confirm".into(),
                refused: Some(why.to_owned()),
            });
        }
        let unanswered = |command: &mut Command| {
            matches!(command, Command::SideQuestion { use_case: Some(_), passage: None, .. })
        };
        let mut questions: Vec<_> = commands.extract_if(.., unanswered).collect();

        let started = self.steer(commands).filter(|index| self.use_case(*index).has_more_to_read());
        let asides = match (started, questions.pop()) {
            _ if self.state.desk.is_some() => return,
            (Some(index), _) => {
                let name = &self.use_case(index).name;
                let read = self.read_for(index, text, message).await;
                self.is_in_doubt |= read.iter().flatten().any(Command::holds_back);
                asides(read, name)
            }
            (None, Some(Command::SideQuestion { use_case: Some(name), .. })) => {
                self.look_up(&name, &said, message).await
            }
            (None, _) => return,
        };
        self.steer(asides);
    }

    async fn route(&mut self, said: &str, message: &Message) -> Option<Vec<Command>> {
        let situation = context::for_routing(&self.state);
        let output =
            self.consult(self.parts.contracts.prompts.routing.asking(&situation, said)).await;
        let mut commands = self.commands_in(output, message)?;
        // It has not been shown any fields or passages.
        commands.retain(|command| command.field().is_none());
        Some(commands)
    }

    /// Fills the task's fields from the message, and returns the commands that are left.
    async fn read_for(
        &mut self,
        index: usize,
        text: &str,
        message: &Message,
    ) -> Option<Vec<Command>> {
        if self.calls_left == 0 {
            return None;
        }
        let mut data = self.resolve(index).await;
        let task = self.state.tasks[index].clone();
        let tongue = (self.state.language.clone(), self.state.translations.clone());
        let commands =
            self.read(self.use_case(index), &task, &data, &quoted(text), message).await?;
        let (mut filling, steering): (Vec<_>, _) =
            commands.into_iter().partition(|it| it.field().is_some());
        // Values that come with a turn to another use case may be meant for that one.
        let others: Vec<_> = steering
            .iter()
            .filter_map(|command| match command {
                Command::Start { use_case } if *use_case != task.use_case => {
                    self.parts.contracts.get(use_case)
                }
                _ => None,
            })
            .flat_map(|other| &other.fields)
            .map(|field| Some(field.id.as_str()))
            .collect();
        let is_ours = |command: &Command| {
            let is_known = command.field().is_some_and(|id| task.facts.contains_key(id));
            !others.contains(&command.field())
                || (is_known && matches!(command, Command::Correct(_)))
        };
        // The other use case is read for next. Until then, this one may lack something that was said.
        if !filling.iter().all(is_ours) {
            self.state.tasks[index].doubt();
        }
        filling.retain(is_ours);
        let (recent, attachments) = (self.state.recent.clone(), self.state.attachments.clone());
        let sources = Sources::new(text, &message.attachments, &recent, &attachments);

        loop {
            filling =
                self.collect(index, &data, |collector| collector.take_commands(filling, &sources));
            if filling.is_empty() {
                break;
            }
            data = self.resolve(index).await;
        }
        // Nothing can check a claim about the language, so it falls with the answer's other claims.
        if self.state.tasks[index].is_in_doubt && self.state.language != tongue.0 {
            (self.state.language, self.state.translations) = tongue;
        }
        Some(steering)
    }

    /// Answers a question about a use case without starting it.
    async fn look_up(&mut self, name: &str, said: &str, message: &Message) -> Vec<Command> {
        let use_case = self
            .parts
            .contracts
            .get(name)
            .filter(|it| !it.knowledge.is_empty() && self.calls_left > 0);
        let read = match use_case {
            Some(use_case) => {
                self.read(use_case, &Task::default(), &Data::default(), said, message).await
            }
            None => Some(Vec::new()),
        };
        let was_read = read.is_some();
        let mut found = asides(read, name);
        if found.is_empty() && was_read {
            found.push(Command::SideQuestion {
                use_case: None,
                passage: Some(0),
                translation: None,
            });
        }
        found
    }

    async fn read(
        &mut self,
        use_case: &UseCase,
        task: &Task,
        data: &Data,
        said: &str,
        message: &Message,
    ) -> Option<Vec<Command>> {
        let contracts = &self.parts.contracts;
        let reading = contracts.prompts.reading.get(&use_case.name)?;
        let mut situation =
            context::for_reading(reading, use_case, task, data, &self.state, (self.parts.clock)());
        // No call is left for the reply, so this one brings the words that it may need.
        let phrases = if self.calls_left == 1 {
            self.untranslated(Some((use_case, data)))
        } else {
            Vec::new()
        };
        if !phrases.is_empty() {
            situation =
                format!("{situation}\n{}", context::for_translating(&phrases, self.language()));
        }
        let is_foreign = self.state.language.is_some();
        if is_foreign && !use_case.knowledge.is_empty() {
            situation.push_str(
                "\nTo a side_question, add \"translation\": its passage in the user's language.",
            );
        }
        let translating = (is_foreign || !phrases.is_empty()).then_some(phrases.len());
        let special = (translating.is_some() || !data.form.is_empty()).then(|| {
            let names: Vec<_> = contracts.names().collect();
            schemas::reading(use_case, &data.form, &names, translating).ok()
        });
        let schema = special.flatten().unwrap_or_else(|| reading.schema.clone());
        let (system, examples) = (&reading.system, &contracts.prompts.lessons);
        let output = self
            .consult(Prompt {
                system,
                examples,
                situation: &situation,
                message: said,
                schema: &schema,
            })
            .await;
        output.iter().for_each(|output| self.learn(&phrases, &output["phrases"]));
        self.commands_in(output, message)
    }

    /// A wrong yes cannot be taken back, so a second, narrower question must agree with the first.
    async fn hears_a_yes(&mut self, said: &str, arrived: Timestamp) -> Result<(), &'static str> {
        let Some(task) = self.state.tasks.last().filter(|task| task.pending.is_some()) else {
            return Ok(());
        };
        if !gate::was_seen(task, arrived) {
            return Err("it was sent before the user had been shown the action");
        }
        let output = self.consult(self.parts.contracts.prompts.consent.asking("", said)).await;
        let commands = output
            .map_err(|silence| self.unread(silence))
            .ok()
            .and_then(|output| Command::list(&output["commands"]));
        let agrees = commands.is_some_and(|all| all.contains(&Ok(Command::Confirm)));
        if agrees { Ok(()) } else { Err("a second reading did not take it for a yes") }
    }

    /// One of the turn's model calls.
    pub(super) async fn consult(&mut self, prompt: Prompt<'_>) -> Result<Value, Silence> {
        let none_left = || Silence::Garbled("the turn has used its model calls".to_owned());
        self.calls_left = self.calls_left.checked_sub(1).ok_or_else(none_left)?;
        let patience = self.parts.contracts.settings.patience;
        let output =
            match tokio::time::timeout(patience, self.parts.interpreter.interpret(prompt)).await {
                Ok(Interpretation { output, spent }) => {
                    spent.into_iter().for_each(|spend| self.recorder.did(Activity::Spent(spend)));
                    output.and_then(|output| match check_depth(&output) {
                        Ok(()) => Ok(output),
                        Err(why) => Err(Silence::Garbled(format!("its reply {why}"))),
                    })
                }
                Err(_) => Err(Silence::Down(format!(
                    "it gave no answer in {} s (`chat.model_seconds`)",
                    patience.as_secs()
                ))),
            };
        if matches!(output, Err(Silence::Down(_))) {
            self.calls_left = 0;
        }
        output
    }

    fn commands_in(
        &mut self,
        output: Result<Value, Silence>,
        message: &Message,
    ) -> Option<Vec<Command>> {
        let listed = output.and_then(|output| {
            let list = Command::list(output.get("commands").unwrap_or(&output["intents"]));
            let list = list
                .ok_or_else(|| Silence::Garbled("its reply has no list of commands".to_owned()))?;
            let language = output["language"].as_str().filter(|tag| is_language(tag));
            language
                .filter(|_| message.language.is_none())
                .into_iter()
                .for_each(|tag| self.speak(tag));
            Ok(list)
        });
        let listed = listed.map_err(|silence| self.unread(silence)).ok()?;
        let mut commands = Vec::new();
        for entry in listed {
            match entry {
                Ok(command) => commands.push(command),
                Err((command, why)) => {
                    self.is_in_doubt = true;
                    self.recorder.note(Decision::Commanded { command, refused: Some(why) });
                }
            }
        }
        Some(commands)
    }

    fn unread(&mut self, silence: Silence) {
        let (reason, outage) = match silence {
            Silence::Down(reason) => (reason, true),
            Silence::Garbled(reason) => (reason, false),
        };
        // What could not be read may have held a correction.
        self.state.tasks.last_mut().into_iter().for_each(|task| task.needs_consent = true);
        self.say(if outage { Stock::ModelDown } else { Stock::Clarify });
        self.recorder.note(Decision::Unread { reason, outage });
    }
}

/// Of a second reading, only its answers to questions count: the first has said where to go.
fn asides(commands: Option<Vec<Command>>, name: &str) -> Vec<Command> {
    let aside = |command| match command {
        Command::SideQuestion { passage: Some(passage @ 1..), translation, .. } => {
            Some(Command::SideQuestion {
                use_case: Some(name.to_owned()),
                passage: Some(passage),
                translation,
            })
        }
        _ => None,
    };
    commands.into_iter().flatten().filter_map(aside).collect()
}

impl Brief {
    pub(super) fn asking<'a>(&'a self, situation: &'a str, message: &'a str) -> Prompt<'a> {
        Prompt {
            system: &self.system,
            examples: &self.examples,
            situation,
            message,
            schema: &self.schema,
        }
    }
}
