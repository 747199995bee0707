//! The operators' side: the queue of handovers, and what an operator can do with one.

use tackroom_core::Decision;
use tackroom_store::{HandoverChange, HandoverRow};

use super::{Engine, Result, recovery};
use crate::error::Halt;
use crate::state::State;
use crate::turn::{Recorder, Stored};
use crate::{ChatError, Handover, OperatorReply, Page, Paging, Role};

const MAX_UNDELIVERED: usize = 100;

impl Engine {
    /// The open ones, oldest first.
    pub async fn handovers(&self, queue: Option<&str>, paging: &Paging) -> Result<Page<Handover>> {
        let (prefix, (after, count)) = (self.parts.realm.prefix(), paging.range()?);
        let rows = self.parts.store.handovers(prefix, queue, after.as_ref(), count).await?;
        let read = |(place, HandoverRow { id, conversation, body })| {
            let conversation = self.parts.realm.own(&conversation)?;
            // Somebody is waiting behind a damaged one too.
            let damaged = |why| Handover {
                id,
                conversation,
                reason: format!("Its record is damaged: {why}"),
                ..Handover::default()
            };
            Some((place, serde_json::from_str(&body).unwrap_or_else(damaged)))
        };
        Ok(paging.page(rows.into_iter().filter_map(read)))
    }

    /// Once this returns the reply is stored, and will reach the webhook even if that is down now.
    pub async fn reply(&self, handover: &str, reply: OperatorReply) -> Result<()> {
        reply.check()?;
        let (handover, conversation) = (handover.to_owned(), self.handed_over(handover).await?);
        // Even one without an id gets a key, so that a commit whose receipt was lost is not made twice.
        let once = reply.id.clone().unwrap_or_else(|| (self.parts.new_id)().to_string());
        let key = Some(Stored::operator_key(&handover, &once));
        let text = self.parts.redactor.text(&reply.text).into_owned();
        self.amend(&conversation, key, move |recorder, state| {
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
            }
            recorder.post(state, &id, Role::Operator, &text, &[]);
            Ok(true)
        })
        .await?;
        self.deliver_soon(conversation);
        Ok(())
    }

    /// Gives the conversation back to the agent. Releasing it twice does no harm.
    pub async fn release(&self, handover: &str) -> Result<()> {
        let (id, conversation) = (handover.to_owned(), self.handed_over(handover).await?);
        self.amend(&conversation, None, move |recorder, state| {
            let was_open = state.desk.take_if(|desk| desk.id == id).is_some();
            recorder.note(Decision::Released { id: id.clone() });
            recorder.handover = Some(HandoverChange::Release { id: id.clone() });
            Ok(was_open)
        })
        .await
    }

    /// The conversation of a handover.
    async fn handed_over(&self, id: &str) -> Result<String> {
        let key = self.parts.store.handed_over(id).await?;
        let conversation = key.and_then(|key| self.parts.realm.own(&key));
        conversation.ok_or_else(|| ChatError::NotFound(format!("there is no handover `{id}`")))
    }

    /// Changes a conversation outside a turn, once for each `key`. `change` says whether it did.
    pub(super) async fn amend(
        &self,
        conversation: &str,
        key: Option<String>,
        change: impl Fn(&mut Recorder<'_>, &mut State) -> Result<bool> + Send + 'static,
    ) -> Result<()> {
        self.alone(conversation, |parts, conversation| async move {
            loop {
                let stored = recovery::settled(&parts, &conversation, key.as_deref()).await?;
                let stored = stored.ok_or_else(|| ChatError::no_conversation(&conversation))?;
                let is_repeat = stored.answer.is_some();
                let (mut recorder, mut state) = Recorder::open(&parts, &conversation, stored);
                if is_repeat || !change(&mut recorder, &mut state)? {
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
