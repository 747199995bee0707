//! Who marked an issue ready, and what it said then. Its author can change it at any time after.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tackroom_core::Diagnostic;

use super::issues::{Account, Issues, Label, Listed};
use crate::{Result, TrackerError};

const HISTORY: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    createdAt body lastEditedAt
    userContentEdits(first: 100) { totalCount nodes { editedAt deletedAt diff } }
  } }
}";

pub(super) struct Marking {
    pub(super) event: u64,
    pub(super) title: String,
    pub(super) body: String,
}

#[derive(Deserialize)]
struct Event {
    id: u64,
    event: String,
    created_at: Timestamp,
    actor: Option<Account>,
    label: Option<Label>,
    rename: Option<Rename>,
}

#[derive(Deserialize)]
struct Rename {
    from: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    created_at: Timestamp,
    body: String,
    last_edited_at: Option<Timestamp>,
    user_content_edits: Option<Revisions>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Revisions {
    total_count: usize,
    nodes: Vec<Revision>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    edited_at: Timestamp,
    deleted_at: Option<Timestamp>,
    /// Despite its name, the whole body.
    diff: Option<String>,
}

impl Issues {
    /// `issue` was read before this, so any change to its title since the label is among the events.
    pub(super) async fn marking(&self, issue: &Listed) -> Result<Marking> {
        let (id, label) = (issue.number, &self.label);
        let again = |why: String| {
            let help = format!("a maintainer must read it, and put the label `{label}` on anew");
            TrackerError::from(Diagnostic::new(format!("issue {id} {why}")).help(help))
        };
        let mut events: Vec<Event> = self.api.list(&format!("issues/{id}/events"), "").await?;
        events.sort_by_key(|event| (event.created_at, event.id));
        let is_mark = |it: &Event| {
            it.event == "labeled" && it.label.as_ref().is_some_and(|it| self.is_ours(it))
        };
        let at = events.iter().rposition(is_mark);
        let at = at.ok_or_else(|| again("has no record of who labelled it".to_owned()))?;
        let (mark, since) = (&events[at], &events[at + 1..]);
        match &mark.actor {
            Some(actor) if self.is_maintainer(actor).await? => {}
            actor => {
                let who = actor.as_ref().map_or("a deleted account", |actor| &actor.login);
                return Err(again(format!("was labelled by {who}, who has no write access")));
            }
        }

        let mut data = self.api.query(HISTORY, json!({ "number": id })).await?;
        let history = serde_json::from_value::<History>(data["repository"]["issue"].take());
        let history = history.map_err(|error| {
            TrackerError::Failed(format!("the history of issue {id} cannot be read: {error}"))
        })?;
        let body = history.body_at(mark.created_at).ok_or_else(|| {
            again("was edited after it was labelled, and the text that it had is lost".to_owned())
        })?;
        let renamed = since.iter().find_map(|event| event.rename.as_ref());
        let title = renamed.map_or(&issue.title, |rename| &rename.from).clone();
        Ok(Marking { event: mark.id, title, body: body.replace("\r\n", "\n") })
    }
}

impl History {
    /// Times are whole seconds, so an edit in the second of the label counts as after it.
    fn body_at(self, marked: Timestamp) -> Option<String> {
        if self.last_edited_at.is_none_or(|edited| edited < marked) {
            return Some(self.body);
        }
        let all = self.user_content_edits.filter(|it| it.total_count == it.nodes.len())?.nodes;
        let is_earlier = |at: &Timestamp| *at < marked || *at == self.created_at;
        let then = all.iter().map(|revision| revision.edited_at).filter(is_earlier).max()?;
        match Vec::from_iter(all.into_iter().filter(|it| it.edited_at == then)).as_mut_slice() {
            [Revision { deleted_at: None, diff, .. }] => diff.take(),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_the_last_from_before_the_label_or_else_none() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let body = |revisions: &[(i64, &str)], total_count, marked| {
            let nodes = revisions.iter().map(|&(second, text)| Revision {
                edited_at: at(second),
                deleted_at: (text == "deleted").then(|| at(99)),
                diff: Some(text.to_owned()),
            });
            let history = History {
                created_at: at(1),
                body: revisions[0].1.to_owned(),
                last_edited_at: Some(at(revisions[0].0)),
                user_content_edits: Some(Revisions { total_count, nodes: nodes.collect() }),
            };
            history.body_at(at(marked))
        };
        let revisions = [(9, "third"), (5, "second"), (1, "first")];
        let seen = [1, 5, 6, 9, 10].map(|marked| body(&revisions, 3, marked).unwrap());
        assert_eq!(seen, ["first", "first", "second", "second", "third"]);

        assert_eq!(body(&revisions, 101, 6), None);
        assert_eq!(body(&[(9, "third"), (5, "deleted"), (1, "first")], 3, 6), None);
        assert_eq!(body(&[(1, "at once"), (1, "first")], 2, 1), None);
    }
}
