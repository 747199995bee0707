//! `ui`, through the real binary, over HTTP and in headless Chromium. Every model is scripted.

mod browser;
mod chat;
mod evals;
mod evals_browser;
mod guard;
mod runs;
mod runs_list;
mod text;
mod transcripts;

use std::io::BufReader;
use std::process::{Child, Stdio};

use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Url};
use serde_json::Value;

use crate::world::World;

/// The binary, serving its pages. Dropping it is `kill -9`.
struct Site {
    child: Child,
    /// The link that it printed.
    link: Url,
    client: Client,
}

impl Site {
    fn start(world: &World) -> Self {
        Self::start_with(world, &[])
    }

    fn start_with(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(&[&["ui", "--port", "0", "--json"], flags].concat());
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let said: Value =
            serde_json::Deserializer::from_reader(stdout).into_iter().next().unwrap().unwrap();
        let link = said["url"].as_str().unwrap_or_else(|| panic!("it did not start: {said:#}"));
        let client = Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        Self { child, link: link.parse().unwrap(), client }
    }

    fn token(&self) -> &str {
        self.link.query().unwrap().strip_prefix("token=").unwrap()
    }

    /// What a browser's paths begin with, up to and including a slash.
    fn prefix(&self) -> &str {
        self.link.path()
    }

    fn url(&self, path: &str) -> Url {
        self.link.join(path).unwrap()
    }

    /// A request with no token and no cookie. Redirects are not followed.
    fn stranger(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url(path))
    }

    /// The status and the body.
    async fn get(&self, path: &str) -> (u16, String) {
        answer(self.stranger(Method::GET, path).bearer_auth(self.token())).await
    }

    /// The HTML of a page that must be there.
    async fn page(&self, path: &str) -> String {
        let (status, body) = self.get(path).await;
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    /// Sends a form. Gives the status, and where it leads or else the body.
    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> (u16, String) {
        let form = Url::parse_with_params(self.url("/").as_str(), fields).unwrap();
        let request = (self.stranger(Method::POST, path).bearer_auth(self.token()))
            .header("content-type", "application/x-www-form-urlencoded");
        answer(request.body(form.query().unwrap_or_default().to_owned())).await
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

async fn answer(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let (status, location) = (response.status().as_u16(), response.headers().get("location"));
    match location {
        Some(location) => (status, location.to_str().unwrap().to_owned()),
        None => (status, response.text().await.unwrap()),
    }
}
