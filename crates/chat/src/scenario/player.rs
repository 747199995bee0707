//! Plays a scenario through an engine of its own, whose store is in memory.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use tackroom_core::{Decision, Event, EventKind, Redactor, RunId};
use tackroom_store::Store;
use tackroom_tool::Tools;

use super::actor::Actor;
use super::fixtures::Fixtures;
use super::{Scenario, Speaker};
use crate::{
    Answer, Contracts, Engine, Interpreter, Message, NoModel, Observer, Parts, Phase, Realm, Role,
    Standing, Utterance, word,
};

const CONVERSATION: &str = "scenario";
const GREETING: &str = "How can I help?";

/// What a scenario is played with.
pub struct Stage<'a> {
    pub contracts: Arc<Contracts>,
    /// They are never called.
    pub tools: Tools,
    /// The model under test, and the one that plays a simulated user. Without them nobody speaks,
    /// which shows whether the scenario can fail at all.
    pub models: Option<(Arc<dyn Interpreter>, Arc<dyn Interpreter>)>,
    pub redactor: Redactor,
    pub clock: fn() -> Timestamp,
    /// Is told of each event after its turn.
    pub watch: &'a mut (dyn FnMut(EventKind) + Send),
}

#[derive(Debug, Default)]
pub struct Played {
    pub standing: Standing,
    pub(super) trace: Vec<Event>,
    /// The tools that were asked for data and had no fixture.
    pub(super) lacking: Vec<String>,
}

struct Play<'a> {
    scenario: &'a Scenario,
    engine: Engine,
    events: std::sync::mpsc::Receiver<Event>,
    watch: &'a mut (dyn FnMut(EventKind) + Send),
    played: Played,
    reply: String,
    sent: u32,
}

impl Scenario {
    /// Fails where the conversation could not be had, as when the model is down. That says nothing
    /// about the use cases.
    pub async fn play(&self, stage: Stage<'_>) -> Result<Played, String> {
        let Stage { contracts, tools, models, redactor, clock, watch } = stage;
        let fixtures = Arc::new(Fixtures::new(&self.fixtures, tools));
        let (sender, events) = std::sync::mpsc::channel();
        let observe = move |_: &str, stored: &[Event]| {
            stored.iter().for_each(|event| drop(sender.send(event.clone())))
        };
        let engine = Engine::new(Parts {
            contracts,
            interpreter: models
                .as_ref()
                .map_or_else(|| Arc::new(NoModel) as _, |(tested, _)| tested.clone()),
            backend: fixtures.clone(),
            store: Store::in_memory().await.map_err(|error| error.to_string())?,
            realm: Realm::new(CONVERSATION),
            redactor,
            clock,
            new_id: || RunId::new(CONVERSATION),
            observer: Some(Observer(Arc::new(observe))),
        });
        let mut play = Play {
            scenario: self,
            engine,
            events,
            watch,
            played: Played::default(),
            reply: GREETING.to_owned(),
            sent: 0,
        };
        play.set_up().await?;
        if let Some((_, actor)) = &models {
            play.converse(&**actor).await?;
        }
        Ok(Played { lacking: fixtures.lacking(), ..play.played })
    }
}

impl Play<'_> {
    /// The initial state goes in as a form would, so it is one that the engine could be in.
    async fn set_up(&mut self) -> Result<(), String> {
        let Some(state) = &self.scenario.state else { return Ok(()) };
        let (start, fields) = (Some(state.use_case.value.clone()), Some(state.fields.clone()));
        self.send(Message { start, fields, ..Message::default() }).await?;
        let refusal = self.played.decisions().find_map(|decision| match decision {
            Decision::Commanded { command, refused: Some(why) } => {
                Some(format!("`state` has a {} that was refused: {why}", command["field"]))
            }
            _ => None,
        });
        refusal.map_or(Ok(()), Err)
    }

    async fn converse(&mut self, actor: &dyn Interpreter) -> Result<(), String> {
        match &self.scenario.speaker {
            Speaker::Fixed(cues) => {
                for cue in cues {
                    let mut message = cue.message.clone();
                    if let Some(pending) =
                        self.played.standing.pending_action.as_ref().filter(|_| cue.confirms)
                    {
                        message.confirm = Some(pending.payload_hash.clone());
                    }
                    self.send(message).await?;
                }
            }
            Speaker::Simulated(spec) => {
                let mut actor = Actor::new(spec, actor);
                while self.played.standing.phase != Phase::HandedOff {
                    let is_waiting =
                        !matches!(self.played.standing.phase, Phase::Routing | Phase::Done);
                    let said = actor.speak(&self.reply, is_waiting || self.sent == 0).await;
                    actor.spent.drain(..).for_each(|spend| (self.watch)(EventKind::Graded(spend)));
                    match said? {
                        Some(text) => self.send(Message::text("", text)).await?,
                        None if self.sent == 0 => {
                            return Err("the simulated user said nothing".to_owned());
                        }
                        None => break,
                    }
                }
            }
        }
        Ok(())
    }

    async fn send(&mut self, mut message: Message) -> Result<(), String> {
        self.sent += 1;
        if message.id.is_empty() {
            message.id = format!("turn-{}", self.sent);
        }
        message.user = message.user.or_else(|| self.scenario.user.clone());
        let Answer { reply, state, .. } =
            self.engine.send(CONVERSATION, message).await.map_err(|error| error.to_string())?;
        (self.reply, self.played.standing) = (reply, state);
        let mut outage = None;
        for event in self.events.try_iter() {
            if let EventKind::Decided(Decision::Unread { reason, outage: true }) = &event.kind {
                outage = Some(format!("the model gave no answer: {reason}"));
            }
            (self.watch)(event.kind.clone());
            self.played.trace.push(event);
        }
        outage.map_or(Ok(()), Err)
    }
}

impl Played {
    /// All that the assistant said.
    pub fn replies(&self) -> String {
        let said =
            self.trace.iter().filter_map(Utterance::of).filter(|it| it.role == Role::Assistant);
        said.map(|it| it.text).collect::<Vec<_>>().join("\n\n")
    }

    /// The whole conversation with what was really done in it, for a judge.
    pub fn transcript(&self) -> String {
        let line = |event: &Event| match &event.kind {
            EventKind::Decided(Decision::Intended { tool, payload, .. }) => {
                Some(format!("[{tool} is called with {payload}]"))
            }
            EventKind::Decided(Decision::Acted { effect, .. }) => {
                Some(format!("[its effect: {effect}]"))
            }
            _ => Utterance::of(event)
                .map(|it| format!("{}: {}", word(it.role), it.text.replace('\n', "\n  "))),
        };
        self.trace.iter().filter_map(line).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn decisions(&self) -> impl DoubleEndedIterator<Item = &Decision> {
        self.trace.iter().filter_map(|event| match &event.kind {
            EventKind::Decided(decision) => Some(decision),
            _ => None,
        })
    }
}

impl fmt::Debug for Stage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stage").finish_non_exhaustive()
    }
}
