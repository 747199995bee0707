//! One request to GitHub, or one list of many pages, within its rate limits.

use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tackroom_core::text;
use tackroom_host::{Exit, Host};

use super::Repo;
use crate::{Herald, Result, TrackerError};

const TIMEOUT: Duration = Duration::from_secs(120);
/// Fifty of the longest issues fit in what is kept of a command's output.
const PER_PAGE: u32 = 50;
const MAX_PAGES: usize = 200;
/// A limit on requests lifts within the hour. Past this, something else is wrong.
const PATIENCE: Duration = Duration::from_secs(2 * 3600);
/// What GitHub asks for after a limit that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
const NOT_LOGGED_IN: Exit = Exit::Code(4);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub(crate) struct Api {
    host: Host,
    pub(super) repo: Repo,
    /// Without one to tell, a rate limit is the caller's to wait out.
    herald: Option<Herald>,
}

impl std::fmt::Debug for Api {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.repo.fmt(f)
    }
}

pub(super) struct Answer {
    request: String,
    pub(super) status: u16,
    /// With names in lower case.
    headers: Vec<(String, String)>,
    body: Value,
}

/// Text as one part of a path or a query.
pub(super) fn encoded(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

impl Api {
    pub(crate) fn new(host: &Host, repo: Repo) -> Self {
        Self { host: host.clone(), repo, herald: None }
    }

    pub(crate) fn patient(self, herald: Herald) -> Self {
        Self { herald: Some(herald), ..self }
    }

    /// `path` is within the repository.
    pub(super) async fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<Answer> {
        self.call(method, &format!("repos/{}/{path}", self.repo), body).await
    }

    /// Every page of a list. `query` is empty, or ends in `&`.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &str,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut address = format!("repos/{}/{path}?{query}per_page={PER_PAGE}", self.repo);
        for _ in 0..MAX_PAGES {
            let page = self.call("GET", &address, None).await?;
            let next = page.next_page();
            items.extend(page.read::<Vec<T>>()?);
            let Some(next) = next else { return Ok(items) };
            address = next;
        }
        Err(TrackerError::Failed(format!("{path} has more than the limit of {MAX_PAGES} pages")))
    }

    /// The query gets `$owner` and `$name` beside `variables`.
    pub(super) async fn query(&self, query: &str, mut variables: Value) -> Result<Value> {
        (variables["owner"], variables["name"]) = (json!(self.repo.owner), json!(self.repo.name));
        let body = json!({ "query": query, "variables": variables });
        let mut answer: Value = self.call("POST", "graphql", Some(body)).await?.read()?;
        match answer["errors"][0]["message"].as_str() {
            Some(why) => Err(TrackerError::Failed(format!("GitHub refused a query: {why}"))),
            None => Ok(answer["data"].take()),
        }
    }

    /// A request that met a rate limit had no effect, so even a write can be sent again.
    async fn call(&self, method: &str, address: &str, body: Option<Value>) -> Result<Answer> {
        let mut waited = Duration::ZERO;
        loop {
            let answer = self.call_once(method, address, body.as_ref()).await?;
            let Some(wait) = answer.rate_limit(Timestamp::now()) else { return Ok(answer) };
            let reason = "GitHub's rate limit is reached".to_owned();
            waited = waited.saturating_add(wait);
            let Some(herald) = self.herald.as_ref().filter(|_| waited <= PATIENCE) else {
                return Err(TrackerError::Unavailable { reason, retry_after: Some(wait) });
            };
            herald(format!("{reason}; waiting {}", text::count(wait.as_secs() as usize, "second")));
            tokio::time::sleep(wait).await;
        }
    }

    async fn call_once(&self, method: &str, address: &str, body: Option<&Value>) -> Result<Answer> {
        let program = self.host.environment().find("gh").ok_or_else(|| {
            TrackerError::Failed("`gh` is not on PATH; install it, and run `gh auth login`".into())
        })?;
        let mut gh = (self.host.command(program).args(["api", "--include", "--method", method]))
            .args(self.repo.host.iter().map(|host| format!("--hostname={host}")))
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env("GH_TELEMETRY", "0")
            .env_remove("GH_FORCE_TTY")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_DEBUG");
        if let Some(body) = body {
            gh = gh.arg("--input=-").stdin(body.to_string());
        }
        let ran = gh.args(["--", address]).timeout(TIMEOUT).output().await;
        let ran = ran.map_err(|error| TrackerError::Failed(format!("cannot start gh: {error}")))?;

        let request = format!("{method} {}", address.split('?').next().unwrap_or(address));
        let said = text::headline(&ran.log, 300);
        match Answer::parse(request, &ran.stdout) {
            Some(answer) if answer.status < 500 => Ok(answer),
            None if ran.exit == NOT_LOGGED_IN => Err(TrackerError::Failed(format!("gh: {said}"))),
            _ => Err(TrackerError::Unavailable {
                reason: format!("GitHub did not answer ({}): {said}", ran.exit),
                retry_after: None,
            }),
        }
    }
}

impl Answer {
    /// From what `gh api --include` prints. `None` if it was cut short.
    fn parse(request: String, printed: &str) -> Option<Self> {
        let (head, body) = printed.split_once("\n\r\n")?;
        let mut lines = head.lines();
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let headers = lines.filter_map(|line| line.split_once(':'));
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
        let body = match serde_json::from_str(body) {
            Ok(body) => body,
            Err(_) if status == 200 => return None,
            Err(_) => Value::Null,
        };
        Some(Self { request, status, headers: headers.collect(), body })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    fn next_page(&self) -> Option<String> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.to_owned())
    }

    /// How long to wait, if the request was turned away for coming too soon.
    fn rate_limit(&self, now: Timestamp) -> Option<Duration> {
        let is_turned_away =
            matches!(self.status, 403 | 429) || self.body["errors"][0]["type"] == "RATE_LIMITED";
        let number = |name| self.header(name)?.parse::<i64>().ok();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let named = number("retry-after").or(reset.map(|at| at.saturating_sub(now.as_second())));
        // A secondary limit may come with no header, and then only its message tells it from a denial.
        let is_secondary =
            self.body["message"].as_str().is_some_and(|it| it.contains("rate limit"));
        match named {
            _ if !is_turned_away => None,
            Some(seconds) => Some(Duration::from_secs(seconds.max(1).unsigned_abs())),
            None => (self.status != 403 || is_secondary).then_some(UNNAMED_WAIT),
        }
    }

    /// The body of a success.
    pub(super) fn read<T: DeserializeOwned>(self) -> Result<T> {
        let Self { request, status, body, .. } = self;
        if !(200..300).contains(&status) {
            let details = body["errors"].as_array().into_iter().flatten();
            let words = [&body].into_iter().chain(details).filter_map(|it| it["message"].as_str());
            let words = words.collect::<Vec<_>>().join(": ");
            return Err(TrackerError::Failed(format!(
                "GitHub refused {request} ({status}): {words}"
            )));
        }
        serde_json::from_value(body).map_err(|error| {
            TrackerError::Failed(format!("GitHub's answer to {request} cannot be read: {error}"))
        })
    }

    /// As [`Self::read`], for something that may not be there.
    pub(super) fn found<T: DeserializeOwned>(self) -> Result<Option<T>> {
        if matches!(self.status, 404 | 410) { Ok(None) } else { self.read().map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_denial_and_from_the_last_request_that_fitted() {
        let wait = |status: u16, headers: &str, body: &str| {
            let printed = format!("HTTP/2.0 {status} X\nDate: today\r\n{headers}\r\n{body}");
            let answer = Answer::parse(String::new(), &printed).unwrap();
            answer.rate_limit(Timestamp::from_second(1000).unwrap()).map(|wait| wait.as_secs())
        };
        let used_up = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1030\r\n";
        assert_eq!(wait(403, used_up, "{}"), Some(30));
        assert_eq!(wait(200, used_up, r#"{"errors": [{"type": "RATE_LIMITED"}]}"#), Some(30));
        assert_eq!(wait(429, "Retry-After: 7\r\n", ""), Some(7));
        assert_eq!(
            wait(403, "", r#"{"message": "You exceeded a secondary rate limit"}"#),
            Some(60)
        );
        assert_eq!(wait(200, used_up, "[]"), None);
        assert_eq!(
            wait(403, "X-Ratelimit-Remaining: 9\r\nX-Ratelimit-Reset: 1030\r\n", "{}"),
            None
        );
    }
}
