//! The stand-in's issues and pull requests, and the part of GitHub's API that reads and writes them.

use std::collections::{BTreeMap, HashMap};

use axum::http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

const WEB: &str = "http://github.localhost/acme/shop";
/// Has write access, and owns the token.
const MAINTAINER: &str = "maintainer";

#[derive(Debug, Default)]
pub struct Site {
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: Vec<Value>,
    /// Counts what happens, and so gives both ids and times.
    clock: i64,
}

#[derive(Debug, Default)]
pub struct Issue {
    pub title: String,
    pub is_closed: bool,
    pub is_pull_request: bool,
    pub labels: Vec<String>,
    pub blocked_by: Vec<u64>,
    pub comments: Vec<Value>,
    /// Each text that its body has had, and since when.
    bodies: Vec<(Timestamp, String)>,
    events: Vec<Value>,
}

impl Issue {
    pub fn comments(&self) -> Vec<&str> {
        self.comments.iter().map(|comment| comment["body"].as_str().unwrap()).collect()
    }
}

fn account(login: &str) -> Value {
    json!({ "login": login, "type": "User" })
}

impl Site {
    /// Files an issue, which a maintainer labels `ready`.
    pub fn ready(&mut self, title: &str, body: &str) -> u64 {
        let number = self.file(title, body);
        self.label(number, MAINTAINER);
        number
    }

    pub fn file(&mut self, title: &str, body: &str) -> u64 {
        let number = self.issues.len() as u64 + 1;
        self.issues.insert(number, Issue { title: title.to_owned(), ..Issue::default() });
        self.edit(number, title, body);
        number
    }

    pub fn label(&mut self, number: u64, by: &str) {
        self.happen(number, by, json!({ "event": "labeled", "label": { "name": "ready" } }));
        self.issue(number).labels = vec!["ready".to_owned()];
    }

    pub fn edit(&mut self, number: u64, title: &str, body: &str) {
        let (now, from) =
            (self.tick(), std::mem::replace(&mut self.issue(number).title, title.into()));
        self.issue(number).bodies.push((now, body.to_owned()));
        if from != title {
            let rename = json!({ "event": "renamed", "rename": { "from": from, "to": title } });
            self.happen(number, "stranger", rename);
        }
    }

    pub fn comment(&mut self, number: u64, by: &str, body: &str) -> Value {
        let comment = json!({ "id": self.tick().as_second(), "user": account(by), "body": body });
        self.issue(number).comments.push(comment.clone());
        comment
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues.get_mut(&number).unwrap()
    }

    fn tick(&mut self) -> Timestamp {
        self.clock += 1;
        Timestamp::from_second(self.clock).unwrap()
    }

    fn happen(&mut self, number: u64, by: &str, mut event: Value) {
        let now = self.tick();
        (event["id"], event["created_at"]) = (json!(self.clock), json!(now));
        event["actor"] = account(by);
        self.issue(number).events.push(event);
    }

    pub(super) fn answer(
        &mut self,
        method: &Method,
        path: &str,
        query: &HashMap<String, String>,
        body: Value,
    ) -> (u16, Value) {
        let parts: Vec<_> =
            path.strip_prefix("/repos/acme/shop/").unwrap_or(path).split('/').collect();
        let number =
            parts.get(1).and_then(|it| it.parse().ok()).filter(|it| self.issues.contains_key(it));
        let found = match (method.as_str(), &parts[..], number) {
            ("POST", ["", "graphql"], _) => {
                self.history(body["variables"]["number"].as_u64().unwrap())
            }
            ("GET", ["collaborators", login, "permission"], _) => {
                json!({ "permission": if *login == MAINTAINER { "write" } else { "read" } })
            }
            ("GET", ["issues"], _) => {
                let is_listed = |it: &Issue| !it.is_closed && it.labels.contains(&query["labels"]);
                self.issues
                    .iter()
                    .filter(|(_, it)| is_listed(it))
                    .map(|(n, _)| self.shown(*n))
                    .collect()
            }
            ("GET", ["issues", _], Some(n)) => self.shown(n),
            ("PATCH", ["issues", _], Some(n)) => {
                self.issue(n).is_closed = body["state"] == "closed";
                self.shown(n)
            }
            ("GET", ["issues", _, "events"], Some(n)) => json!(self.issues[&n].events),
            ("GET", ["issues", _, "comments"], Some(n)) => json!(self.issues[&n].comments),
            ("POST", ["issues", _, "comments"], Some(n)) => {
                return (201, self.comment(n, MAINTAINER, body["body"].as_str().unwrap()));
            }
            ("DELETE", ["issues", "comments", id], _) => {
                let is_other = |comment: &Value| comment["id"].as_u64() != id.parse().ok();
                self.issues.values_mut().for_each(|issue| issue.comments.retain(is_other));
                return (204, Value::Null);
            }
            ("DELETE", ["issues", _, "labels", "ready"], Some(n))
                if self.issue(n).labels.pop().is_some() =>
            {
                json!([])
            }
            ("GET", ["issues", _, "dependencies", "blocked_by"], Some(n)) => {
                self.issues[&n].blocked_by.iter().map(|other| self.shown(*other)).collect()
            }
            ("GET", ["pulls"], _) => self
                .pulls
                .iter()
                .filter(|it| query.get("head").is_none_or(|head| it["head"]["label"] == *head))
                .cloned()
                .collect(),
            ("POST", ["pulls"], _) => return (201, self.open_pull(body)),
            ("PATCH", ["pulls", number], _) => {
                let pull = &mut self.pulls[number.parse::<usize>().unwrap() - 101];
                pull["body"] = body["body"].clone();
                pull.clone()
            }
            _ => return (404, json!({ "message": "Not Found" })),
        };
        (200, found)
    }

    /// GitHub would refuse a second one while the first is open. This takes it, so that a test sees it.
    fn open_pull(&mut self, mut pull: Value) -> Value {
        let (number, branch) = (self.pulls.len() + 101, pull["head"].as_str().unwrap());
        pull["head"] = json!({ "ref": branch, "label": format!("acme:{branch}"), "sha": "" });
        (pull["number"], pull["state"]) = (json!(number), json!("open"));
        pull["html_url"] = json!(format!("{WEB}/pull/{number}"));
        self.pulls.push(pull.clone());
        pull
    }

    fn shown(&self, number: u64) -> Value {
        let issue = &self.issues[&number];
        let open = issue.blocked_by.iter().filter(|other| !self.issues[other].is_closed).count();
        let mut shown = json!({
            "number": number,
            "title": issue.title,
            "body": issue.bodies.last().unwrap().1,
            "state": if issue.is_closed { "closed" } else { "open" },
            "html_url": format!("{WEB}/issues/{number}"),
            "updated_at": issue.events.last().map_or(&json!(""), |event| &event["created_at"]),
            "labels": issue.labels.iter().map(|name| json!({ "name": name })).collect::<Value>(),
            "issue_dependencies_summary": { "blocked_by": open },
        });
        if issue.is_pull_request {
            shown["pull_request"] = json!({});
        }
        shown
    }

    /// An issue that was never edited has no revisions. Otherwise the newest comes first.
    fn history(&self, number: u64) -> Value {
        let bodies = &self.issues[&number].bodies;
        let edits = if bodies.len() > 1 { &bodies[..] } else { &[] };
        let nodes = edits
            .iter()
            .rev()
            .map(|(at, text)| json!({ "editedAt": at, "deletedAt": null, "diff": text }));
        let issue = json!({
            "createdAt": bodies[0].0,
            "body": bodies.last().unwrap().1,
            "lastEditedAt": edits.last().map(|(at, _)| at),
            "userContentEdits": { "totalCount": edits.len(), "nodes": nodes.collect::<Value>() },
        });
        json!({ "data": { "repository": { "issue": issue } } })
    }
}
