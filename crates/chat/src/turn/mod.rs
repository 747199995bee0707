//! One turn: a message in, an answer out. Each stage has a module, in this order.
//!
//! | Module | Stage |
//! |---|---|
//! | `context`, `prompts`, `schemas` | what the model is shown |
//! | `router` | what the message means, as commands |
//! | `resolver` | what the backend knows: prefill, form and catalogs |
//! | `collector`, `citation`, `spelling`, `validity` | which values are believed |
//! | `steering`, `workflow` | what the commands do to the state, and what comes next |
//! | `policy`, `gate` | whether the action is allowed, and whether the user said yes to it |
//! | `action`, `executor`, `handover` | the intent, the call, and the outcome |
//! | `composer`, `translator` | the reply, in the user's language |
//! | `recorder` | the trace and the commit |
//!
//! The stages from `collector` to `gate` decide without I/O.

mod action;
mod citation;
mod collector;
mod composer;
mod context;
mod executor;
mod gate;
mod handover;
mod policy;
mod prompts;
mod recorder;
mod resolver;
mod router;
mod schemas;
mod spelling;
mod steering;
mod translator;
mod validity;
mod workflow;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tackroom_core::{Activity, Decision};

pub(crate) use prompts::{Prompts, quoted};
pub(crate) use recorder::{Recorder, Stored};
pub(crate) use schemas::object;

use self::collector::Collector;
use self::resolver::{Data, Fetched};
use self::workflow::{Next, Notes};
use crate::command::Command;
use crate::contract::{DEFAULT_QUEUE, UseCase};
use crate::error::Halt;
use crate::phrase::{Part, Stock};
use crate::state::{Draft, State, Task};
use crate::{Answer, ChatError, Ending, FormField, Message, Parts, Role};

const MODEL_CALLS: u8 = 2;

pub(crate) struct Turn<'a> {
    parts: &'a Parts,
    recorder: Recorder<'a>,
    state: State,
    draft: Draft,
    calls_left: u8,
    /// The message holds a no, or something that was not taken. Nothing is done on its strength.
    is_in_doubt: bool,
    fetched: Fetched,
    form: Vec<FormField>,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(parts: &'a Parts, conversation: &'a str, stored: Stored) -> Self {
        let (recorder, state) = Recorder::open(parts, conversation, stored);
        let (draft, fetched) = Default::default();
        Self {
            parts,
            recorder,
            state,
            draft,
            calls_left: MODEL_CALLS,
            is_in_doubt: false,
            fetched,
            form: Vec::new(),
        }
    }

    /// Whether it has committed anything, such as an intent.
    pub(crate) fn has_committed(&self) -> bool {
        self.recorder.has_committed()
    }

    pub(crate) async fn take(
        &mut self,
        message: &Message,
        arrived: Timestamp,
    ) -> Result<Answer, Halt> {
        self.receive(message)?;
        match &self.state.desk {
            Some(desk) if desk.has_replied => {}
            Some(_) => self.say(Stock::Waiting),
            None => {
                self.hear(message, arrived).await;
                message.words().into_iter().for_each(|text| self.state.remember(Role::User, text));
                self.go_on().await?;
            }
        }
        self.answer(true).await
    }

    /// Finishes the turn that a process left open when it died. Unless its message has `come_again`,
    /// nobody is waiting for the answer, and the webhook gets it.
    pub(crate) async fn take_up(&mut self, come_again: bool) -> Result<Answer, Halt> {
        (self.draft, self.calls_left) = (self.state.open.clone().unwrap_or_default(), 0);
        self.hold_open().await?;
        self.carry_out(true).await?;
        self.drop_orphans();
        self.go_on().await?;
        self.answer(come_again).await
    }

    fn receive(&mut self, message: &Message) -> Result<(), ChatError> {
        self.draft.message = message.id.clone();
        self.recorder.note(Decision::Received { message: serde_json::to_value(message)? });
        if let Some(text) = message.words() {
            self.recorder.did(Activity::Prompt { text: text.to_owned() });
        }
        if let Some(user) = &message.user {
            self.state.user = user.clone().into();
        }
        self.state.answered_aside = false;
        self.state.attach(&message.attachments);
        message.language.iter().for_each(|language| self.speak(language));
        self.drop_orphans();
        Ok(())
    }

    fn drop_orphans(&mut self) {
        if self.state.drop_orphans(&self.parts.contracts) > 0 {
            self.say(Stock::Withdrawn);
        }
    }

    /// Applies all that the message holds: its form, then its words, then its buttons.
    async fn hear(&mut self, message: &Message, arrived: Timestamp) {
        if let Some(use_case) = &message.start {
            self.steer(vec![Command::Start { use_case: use_case.clone() }]);
        }
        if let Some(fields) = &message.fields {
            self.fill_in(fields.clone()).await;
        }
        if let Some(text) = message.words() {
            self.understand(text, message, arrived).await;
        }
        if let Some(index) = self.active().filter(|_| !message.attachments.is_empty()) {
            let data = self.resolve(index).await;
            self.collect(index, &data, |collector| {
                collector.take_attachments(&message.attachments)
            });
        }
        let buttons = [
            message.decline.then_some(Command::Decline),
            message.cancel.then_some(Command::Cancel),
            message.hand_over.then_some(Command::HandOver),
        ];
        self.steer(buttons.into_iter().flatten().collect());
        if let Some(hash) = &message.confirm {
            let mut notes = Notes::default();
            gate::press(&mut self.state, hash, &mut notes);
            self.keep(notes);
        }
    }

    /// A value may bring a form or a catalog that the next one belongs to, so they go in by rounds.
    async fn fill_in(&mut self, mut fields: Map<String, Value>) {
        let Some(index) = self.active() else { return self.say(Stock::NothingOpen) };
        self.state.tasks[index].declined = None;
        while !fields.is_empty() {
            let data = self.resolve(index).await;
            fields = self.collect(index, &data, |collector| collector.take_form(fields));
        }
    }

    /// Does what comes next until the user, or a person, has to speak.
    async fn go_on(&mut self) -> Result<(), Halt> {
        while let Some(index) = self.active().filter(|_| self.state.desk.is_none()) {
            let data = self.resolve(index).await;
            let (use_case, mut notes) = (self.use_case(index), Notes::default());
            if self.is_in_doubt {
                self.state.tasks.iter_mut().for_each(Task::doubt);
            }
            let next = workflow::next(use_case, &mut self.state, &data, &mut notes);
            self.form = composer::form(use_case, &self.state.tasks[index], &data);
            self.keep(notes);
            match next {
                Next::Wait => return Ok(()),
                Next::End(ending) => self.end(ending),
                Next::HandOver { queue, reason } => {
                    self.hand_over(&queue, &reason, None);
                    self.end(Ending::HandedOff);
                }
                Next::Act(action) => self.act(action).await?,
            }
        }
        if self.draft.lines.is_empty() {
            self.draft.lines = composer::menu(&self.parts.contracts);
        }
        Ok(())
    }

    /// Carries out the commands that concern no field. Returns the task that is to be read for.
    fn steer(&mut self, commands: Vec<Command>) -> Option<usize> {
        let mut notes = Notes::default();
        self.is_in_doubt |= commands.iter().any(Command::holds_back);
        let steered = steering::steer(&mut self.state, &self.parts.contracts, commands, &mut notes);
        self.keep(notes);
        if steered.wants_a_person {
            self.hand_over(DEFAULT_QUEUE, "The user asked for a person.", None);
        }
        steered.started
    }

    fn collect<T>(
        &mut self,
        index: usize,
        data: &Data,
        take: impl FnOnce(&mut Collector<'_>) -> T,
    ) -> T {
        let (use_case, mut notes) = (self.use_case(index), Notes::default());
        let State { tasks, attachments, .. } = &mut self.state;
        let task = &mut tasks[index];
        let taken = take(&mut Collector { use_case, data, attachments, task, notes: &mut notes });
        self.keep(notes);
        taken
    }

    fn end(&mut self, ending: Ending) {
        let mut notes = Notes::default();
        workflow::end(&mut self.state, &self.parts.contracts, ending, &mut notes);
        self.form.clear();
        self.keep(notes);
    }

    async fn answer(&mut self, is_awaited: bool) -> Result<Answer, Halt> {
        self.translate().await;
        let reply = self.compose();
        if !reply.is_empty() {
            self.state.remember(Role::Assistant, &reply);
            self.recorder.did(Activity::Message { text: reply.clone() });
        }
        let Draft { message, files, tool_results, .. } = std::mem::take(&mut self.draft);
        if !tool_results.is_empty() {
            self.state.tool_results = tool_results;
        }
        if !is_awaited {
            self.recorder.post(&mut self.state, &message, Role::Assistant, &reply, &files);
        }
        if let Some(task) = self.state.tasks.last_mut() {
            gate::show(task, (self.parts.clock)(), is_awaited);
        }
        self.state.open = None;
        let form = std::mem::take(&mut self.form);
        let answer = Answer { reply, files, state: self.state.standing(), form };
        self.recorder.commit_answer(&mut self.state, &message, &answer).await?;
        Ok(answer)
    }

    fn active(&self) -> Option<usize> {
        self.state.tasks.len().checked_sub(1)
    }

    fn use_case(&self, index: usize) -> &'a UseCase {
        let Task { use_case, .. } = &self.state.tasks[index];
        #[expect(
            clippy::expect_used,
            reason = "a turn begins by dropping the tasks that have none"
        )]
        self.parts.contracts.get(use_case).expect("a task has its use case")
    }

    fn say(&mut self, stock: Stock) {
        self.draft.lines.push(Part::Stock(stock).into());
    }

    fn keep(&mut self, Notes { lines, decisions }: Notes) {
        self.is_in_doubt |=
            decisions.iter().any(|it| matches!(it, Decision::Commanded { refused: Some(_), .. }));
        self.draft.lines.extend(lines);
        decisions.into_iter().for_each(|decision| self.recorder.note(decision));
    }
}
