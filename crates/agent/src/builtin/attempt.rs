//! The loop: ask the model, run the tools that it calls, and record both, until it has answered.
//!
//! What comes next is a function of the recorded conversation, so a first attempt, a retry and a
//! resume after a crash are all the same code.

use std::ops::ControlFlow::{self, Break, Continue};

use tackroom_core::{Activity, Cost, Reply, ToolCall};
use tackroom_model::{Answer, Call, Ending, Failure, Format, Question, Reasoning};

use super::conversation::Conversation;
use super::progress::{self, Next};
use super::tools::{self, Toolbox};
use super::window::Window;
use super::{Builtin, KIND, instructions};
use crate::{Outcome, Request, Sink};

const CUT_OFF: &str = "Your reply was cut off at the length limit. Go on, in smaller steps.";

pub(super) struct Attempt<'a> {
    agent: &'a Builtin,
    request: &'a Request<'a>,
    sink: &'a Sink,
    format: Option<Format>,
    tools: Toolbox<'a>,
    window: Window,
    conversation: Conversation,
    spent: Cost,
}

impl<'a> Attempt<'a> {
    pub(super) async fn new(
        agent: &'a Builtin,
        request: &'a Request<'a>,
        sink: &'a Sink,
    ) -> Result<Self, String> {
        agent.model.ready()?;
        let format = request.output.map(Format::new);
        let tools = Toolbox::open(&agent.tools, request, format.clone(), sink).await?;
        let window = Window::new(&agent.model);
        let conversation = Conversation::rebuild(request.history);
        Ok(Self { agent, request, sink, format, tools, window, conversation, spent: Cost::ZERO })
    }

    pub(super) async fn run(mut self) -> Outcome {
        // Calls run one at a time, so only the first that has no result can have begun.
        let mut begun = self.conversation.unanswered().is_some();
        self.open().await;
        loop {
            let next =
                progress::next(&self.conversation, self.format.as_ref(), self.agent.max_turns);
            let step = match next {
                Next::End(reply) => Break(Outcome::Replied(reply)),
                _ if self.request.stop.is_cancelled() => Break(Outcome::Stopped),
                Next::Ask => self.ask().await,
                Next::Call { call, among } => {
                    self.call(call, among, std::mem::take(&mut begun)).await
                }
            };
            if let Break(outcome) = step {
                return outcome;
            }
        }
    }

    async fn open(&mut self) {
        let (version, model) = (env!("CARGO_PKG_VERSION").to_owned(), self.agent.model.name());
        let (agent, version, model) = (KIND.to_owned(), Some(version), Some(model));
        let mut opening = vec![Activity::Session { agent, version, model, id: None }];
        if self.conversation.messages().is_empty() {
            let (format, room) = (self.format.as_ref(), self.window.room(1));
            opening.extend(instructions::standing(self.request, &self.tools, format, room));
        }
        let prompt = progress::prompt(&self.conversation, self.request);
        opening.extend(prompt.map(|text| Activity::Prompt { text }));
        self.record(opening).await;
    }

    async fn ask(&mut self) -> ControlFlow<Outcome> {
        self.check_budget()?;
        let Answer { said, ending, spend } = self.query().await?;
        self.spent += spend.cost;

        let mut reply = Vec::new();
        for Reasoning { text, opaque } in said.reasoning {
            reply.push(Activity::Reasoning { text, opaque });
        }
        if !said.text.trim().is_empty() {
            reply.push(Activity::Message { text: said.text.clone() });
        }
        let unfinished = ending == Ending::CutOff && said.calls.is_empty();
        for call in said.calls {
            let (id, action) = (self.conversation.claim(call.id.clone()), self.tools.action(&call));
            reply.push(Activity::ToolCall(ToolCall {
                id,
                name: call.name,
                input: call.input,
                action,
            }));
        }
        // Last, because a reply counts only once this is stored.
        reply.push(Activity::Spent(spend));
        self.record(reply).await;

        let failure = match ending {
            Ending::Refused => "the provider's content filter stopped the reply",
            _ if !unfinished => return Continue(()),
            _ if self.agent.tools.is_empty() => "the reply was cut off at the model's `max_tokens`",
            _ => {
                self.record([Activity::Prompt { text: CUT_OFF.to_owned() }]).await;
                return Continue(());
            }
        };
        let failure = Some(failure.to_owned());
        Break(Outcome::Replied(Reply { text: said.text, output: None, failure }))
    }

    fn check_budget(&self) -> ControlFlow<Outcome> {
        match (self.request.budget_usd, self.spent.usd()) {
            (Some(budget), Some(spent)) if spent >= budget => Break(Outcome::Stopped),
            (Some(_), None) => {
                let unreported = "the model's server reports no usage".to_owned();
                let why = self.agent.priced().err().unwrap_or(unreported);
                Break(Outcome::Broken { reason: format!("the cost limit cannot be kept: {why}") })
            }
            _ => Continue(()),
        }
    }

    /// One answer, from as much of the conversation as the model can take.
    async fn query(&mut self) -> ControlFlow<Outcome, Answer> {
        let (system, tools) = (self.conversation.system(), self.tools.offered());
        let question =
            Question { system: &system, messages: &[], tools, format: self.format.as_ref() };
        loop {
            let messages = self.window.fit(&question, self.conversation.messages());
            let question = Question { messages: &messages, ..question };
            let asking = self.agent.model.ask(&question, || self.sink.alive());
            return Break(match self.request.stop.run_until_cancelled(asking).await {
                None => Outcome::Stopped,
                Some(Ok(answer)) => return Continue(answer),
                Some(Err(Failure::Unavailable { reason, retry_after })) => {
                    Outcome::Unavailable { reason, retry_after }
                }
                Some(Err(Failure::Broken { reason })) => Outcome::Broken { reason },
                Some(Err(Failure::Overflow { reason })) => {
                    if self.window.narrow(&question, self.conversation.messages()) {
                        let text = format!("{reason}; asking again with less of the conversation");
                        self.sink.record(Activity::Notice { text }).await;
                        continue;
                    }
                    let help = "shorten the prompt, or set the model's true `context_window`";
                    Outcome::Broken { reason: format!("{reason} ({help})") }
                }
            });
        }
    }

    /// Runs one call of the `among` in a reply. A stop leaves it without a result, as a crash would.
    async fn call(&mut self, call: Call, among: usize, begun: bool) -> ControlFlow<Outcome> {
        let acts = tools::acts(&call.name);
        if acts {
            self.sink.flush(false).await;
        }
        let room = self.window.room(among);
        let running = self.tools.run(&call, room, begun);
        let Some(result) = self.request.stop.run_until_cancelled(running).await else {
            return Break(Outcome::Stopped);
        };
        let changed = tools::may_have_changed_files(&call, &result);
        let rules = instructions::nested(&call, &self.tools, &self.conversation, room);
        self.record([Activity::ToolResult(result)].into_iter().chain(rules)).await;
        if changed && !self.request.shell.is_read_only() {
            self.sink.flush(true).await;
        }
        Continue(())
    }

    async fn record(&mut self, activities: impl IntoIterator<Item = Activity>) {
        for activity in activities {
            self.conversation.add(&activity);
            self.sink.record(activity).await;
        }
    }
}
