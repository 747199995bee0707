//! The operators' side: the queue of handovers, their replies, and the webhook that carries them.

use jiff::SignedDuration;
use serde_json::{Map, json};
use tackroom_core::{Activity, Decision, Digest};
use tackroom_store::{HandoverChange, HandoverRow};
use tackroom_tool::{Call, Effect, Purpose};

use super::{Engine, Parts, Result, recovery};
use crate::error::Halt;
use crate::state::{Letter, State};
use crate::turn::{Recorder, Stored};
use crate::{ChatError, Handover, OperatorReply, Role};

const MAX_UNDELIVERED: usize = 100;
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);

impl Engine {
    /// The open ones, oldest first.
    pub async fn handovers(&self, queue: Option<&str>) -> Result<Vec<Handover>> {
        let rows = self.parts.store.handovers(queue).await?;
        let own = rows.iter().filter(|row| self.parts.realm.own(&row.conversation).is_some());
        own.map(|row| Ok(serde_json::from_str(&row.body)?)).collect()
    }

    /// Once this returns the reply is stored, and will reach the webhook even if that is down now.
    pub async fn reply(&self, handover: &str, reply: OperatorReply) -> Result<()> {
        reply.check()?;
        let HandoverRow { id: handover, conversation, .. } = self.handover(handover).await?;
        let key = reply.id.as_ref().map(|id| Stored::key(true, &format!("{handover}:{id}")));
        let text = self.parts.redactor.text(&reply.text).into_owned();
        self.amend(&conversation, key, move |parts, recorder, state| {
            let serial = state.next_serial();
            let desk = state.desk.as_mut().filter(|desk| desk.id == handover);
            desk.ok_or_else(|| {
                ChatError::Conflict("this handover has been released".to_owned())
            })?
            .has_replied = true;
            let id = reply.id.clone().unwrap_or_else(|| format!("operator-{serial}"));
            recorder.note(Decision::OperatorSaid { id: id.clone(), text: text.clone() });
            state.remember(Role::Operator, &text);
            if state.outbox.len() >= MAX_UNDELIVERED {
                return Err(ChatError::Conflict(format!(
                    "the webhook has not taken the last {MAX_UNDELIVERED} replies"
                )));
            } else if parts.contracts.settings.webhook.is_some() {
                let key = Digest::default().part(&handover).part(serial.to_string()).finish()[..32]
                    .to_owned();
                state.outbox.push(Letter { id, key, text: text.clone(), written: (parts.clock)() });
            }
            Ok(true)
        })
        .await?;
        self.deliver(&conversation).await
    }

    /// Gives the conversation back to the agent. Releasing it twice does no harm.
    pub async fn release(&self, handover: &str) -> Result<()> {
        let HandoverRow { id, conversation, .. } = self.handover(handover).await?;
        self.amend(&conversation, None, move |_, recorder, state| {
            let was_open = state.desk.take_if(|desk| desk.id == id).is_some();
            recorder.note(Decision::Released { id: id.clone() });
            recorder.handover = Some(HandoverChange::Release { id: id.clone() });
            Ok(was_open)
        })
        .await
    }

    /// Sends the undelivered replies in order, each under its own key, until one is not taken.
    pub(super) async fn deliver(&self, conversation: &str) -> Result<()> {
        let _in_order = self.post.enter(conversation).await?;
        while let Some(Stored { state, .. }) = Stored::read(&self.parts, conversation, None).await?
            && let Some(letter) = state.outbox.first().cloned()
        {
            let message = json!({ "id": letter.id, "from": "operator", "text": letter.text });
            let body = [
                ("conversation", conversation.into()),
                ("user", state.user.clone()),
                ("message", message),
            ];
            let arguments = Map::from_iter(body.map(|(name, value)| (name.to_owned(), value)));
            let purpose = Purpose::Act { key: &letter.key, again: false };
            let call = Call { arguments: &arguments, user: &state.user, conversation, purpose };
            let trouble = match &self.parts.contracts.settings.webhook {
                None => Some("there is no webhook any more".to_owned()),
                Some(tool) => match self.parts.backend.call(tool, call).await {
                    outcome if outcome.effect == Effect::Done => None,
                    _ if (self.parts.clock)().duration_since(letter.written) < GIVE_UP_AFTER => {
                        break;
                    }
                    outcome => Some(outcome.detail),
                },
            };
            self.amend(conversation, None, move |_, recorder, state| {
                if let Some(why) = &trouble {
                    recorder.did(Activity::Notice {
                        text: format!("the reply `{}` was not delivered: {why}", letter.id),
                    });
                }
                Ok(state.outbox.extract_if(.., |waiting| *waiting == letter).count() > 0)
            })
            .await?;
        }
        Ok(())
    }

    async fn handover(&self, id: &str) -> Result<HandoverRow> {
        let row = self.parts.store.handover(id).await?;
        let row = row.and_then(|row| {
            Some(HandoverRow { conversation: self.parts.realm.own(&row.conversation)?, ..row })
        });
        row.ok_or_else(|| ChatError::NotFound(format!("there is no handover `{id}`")))
    }

    /// Changes a conversation outside a turn, once for each `key`. `change` says whether it did.
    async fn amend(
        &self,
        conversation: &str,
        key: Option<String>,
        change: impl Fn(&Parts, &mut Recorder<'_>, &mut State) -> Result<bool> + Send + 'static,
    ) -> Result<()> {
        self.alone(conversation, |parts, conversation| async move {
            loop {
                let stored = recovery::settled(&parts, &conversation, key.as_deref()).await?;
                let stored = stored.ok_or_else(|| ChatError::no_conversation(&conversation))?;
                let is_repeat = stored.answer.is_some();
                let (mut recorder, mut state) = Recorder::open(&parts, &conversation, stored);
                if is_repeat || !change(&parts, &mut recorder, &mut state)? {
                    return Ok(());
                }
                match recorder.commit(&mut state, key.clone().zip(Some("{}".to_owned()))).await {
                    Ok(()) => return Ok(()),
                    Err(Halt::Failed(error)) => return Err(error),
                    Err(Halt::Overtaken) => {}
                }
            }
        })
        .await
    }
}
