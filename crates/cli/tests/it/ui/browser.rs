//! Headless Chromium on the pages of a `tackroom ui`. Whatever looks at a page waits for it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::error::CmdError;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

use super::Site;
use crate::world::World;

pub(super) const ENTER: &str = "\u{e007}";

const PATIENCE: Duration = Duration::from_secs(60);
const DESKTOP: (u32, u32) = (1280, 800);
const PHONE: (u32, u32) = (390, 800);

const FLAGS: [&str; 10] = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub(super) struct Browser {
    pub(super) client: Client,
    pub(super) site: Site,
    /// Where chromedriver takes this session's commands.
    session: String,
    _driver: Driver,
}

/// Dropping it ends chromedriver and its browser.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
        self.0.wait().ok();
    }
}

impl Driver {
    /// It takes a port that is free for IPv6, and gives up if that one is in use for IPv4.
    fn start(world: &World) -> (Self, String) {
        (0..10).find_map(|_| Self::try_to_start(world)).expect("chromedriver did not start")
    }

    fn try_to_start(world: &World) -> Option<(Self, String)> {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env_clear().envs(world.environment.iter()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = Self(command.spawn().expect("chromedriver must be on PATH"));
        let mut lines =
            BufReader::new(driver.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| {
            Some(line.split_once("successfully on port ")?.1.trim_end_matches('.').to_owned())
        });
        std::thread::spawn(|| lines.for_each(drop));
        Some((driver, format!("http://127.0.0.1:{}", port?)))
    }
}

impl Browser {
    /// Starts `tackroom ui` in `world`, and opens the link that it prints.
    pub(super) async fn open(world: &World) -> Self {
        let (site, (driver, url)) = (Site::start(world), Driver::start(world));
        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!("--user-data-dir={}", world.scratch.path().join("browser").display()));
        flags.extend(geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let wishes = json!({
            "goog:chromeOptions": { "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(wishes.as_object().unwrap().clone());
        let client = builder.connect(&url).await.unwrap();
        let session = format!("{url}/session/{}", client.session_id().await.unwrap().unwrap());
        let browser = Self { client, site, session, _driver: driver };
        browser.resize(DESKTOP).await;
        browser.client.goto(browser.site.link.as_str()).await.unwrap();
        browser
    }

    /// `path` is taken under the prefix, unless it is a whole address.
    pub(super) async fn go(&self, path: &str) {
        let address = self.site.url(path.strip_prefix('/').unwrap_or(path));
        self.client.goto(address.as_str()).await.unwrap();
    }

    /// The path and query in the address bar, after the prefix.
    pub(super) async fn address(&self) -> String {
        let whole = self.run("return location.pathname + location.search").await;
        format!("/{}", whole.as_str().unwrap().strip_prefix(self.site.prefix()).unwrap())
    }

    /// The value of a function's body, run in the page.
    pub(super) async fn run(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.unwrap()
    }

    /// Waits until a JavaScript expression is true.
    pub(super) async fn until(&self, condition: &str) {
        let script = format!("return document.readyState == 'complete' && Boolean({condition})");
        let holds = async || Ok(self.client.execute(&script, Vec::new()).await? == true);
        self.insist(condition, holds).await;
    }

    /// Waits until something that matches `css` shows `text`.
    pub(super) async fn sees(&self, css: &str, text: &str) {
        let (css, text) = (json!(css), json!(text));
        let shows = format!(
            "it => it.checkVisibility() && (it.innerText ?? it.textContent).includes({text})"
        );
        self.until(&format!("[...document.querySelectorAll({css})].some({shows})")).await;
    }

    /// The text of all that matches `css` at this moment.
    pub(super) async fn texts(&self, css: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(css));
        serde_json::from_value(self.run(&format!("return {all}.map(it => it.textContent)")).await)
            .unwrap()
    }

    pub(super) async fn click(&self, css: &str) {
        self.click_on(Locator::Css(css)).await;
    }

    /// Clicks the link, button or summary in the page's content whose text has `label`.
    pub(super) async fn choose(&self, label: &str) {
        let path =
            format!("//main//*[self::a or self::button or self::summary][contains(., {label:?})]");
        self.click_on(Locator::XPath(&path)).await;
    }

    async fn click_on(&self, what: Locator<'_>) {
        let click = async || self.client.find(what).await?.click().await.map(|()| true);
        self.insist(&format!("a click on {what:?}"), click).await;
    }

    pub(super) async fn fill(&self, css: &str, text: &str) {
        let find = async || self.client.find(Locator::Css(css)).await;
        self.insist(css, async || find().await?.send_keys(text).await.map(|()| true)).await;
    }

    /// Presses each character's key, wherever the focus is.
    pub(super) async fn press(&self, keys: &str) {
        self.until("true").await;
        let actions = keys.chars().fold(KeyActions::new("keyboard".to_owned()), |all, value| {
            all.then(KeyAction::Down { value }).then(KeyAction::Up { value })
        });
        self.client.perform_actions(actions).await.unwrap();
    }

    /// Fails if the page is wider than a phone. With `TACKROOM_SCREENSHOTS` set to a folder, saves
    /// the page there: light, dark and at a phone's width.
    pub(super) async fn look(&self, name: &str) {
        self.until("true").await;
        let folder = std::env::var_os("TACKROOM_SCREENSHOTS");
        let views =
            [("light", "light", DESKTOP), ("dark", "dark", DESKTOP), ("phone", "light", PHONE)];
        for (view, scheme, size) in views.into_iter().filter(|it| folder.is_some() || it.2 == PHONE)
        {
            self.resize(size).await;
            let page = self
                .run(
                    "const it = document.documentElement; return [it.scrollWidth, it.scrollHeight]",
                )
                .await;
            let [width, height]: [u32; 2] = serde_json::from_value(page).unwrap();
            if let Some(folder) = folder.as_ref().map(Path::new) {
                let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
                self.devtools("Emulation.setEmulatedMedia", json!({ "features": features })).await;
                self.resize((size.0, height.min(2400))).await;
                fs::create_dir_all(folder).unwrap();
                let picture = self.client.screenshot().await.unwrap();
                fs::write(folder.join(format!("{name}-{view}.png")), picture).unwrap();
            }
            assert!(width <= size.0, "{name} is {width} pixels wide on a screen of {}", size.0);
        }
        self.resize(DESKTOP).await;
    }

    /// The errors and warnings in the console since this was last asked.
    pub(super) async fn complaints(&self) -> Vec<String> {
        let log = self.command("se/log", json!({ "type": "browser" })).await;
        let entries = log.as_array().unwrap().iter();
        let grave = entries.filter(|it| it["level"] == "SEVERE" || it["level"] == "WARNING");
        grave.map(|it| it["message"].as_str().unwrap().to_owned()).collect()
    }

    /// Ends a test: it fails if the console has anything to complain of.
    pub(super) async fn close(self) {
        assert_eq!(self.complaints().await, [""; 0]);
        self.client.close().await.unwrap();
    }

    /// A page that is loading or changing makes any command fail for a moment.
    async fn insist(&self, what: &str, attempt: impl AsyncFn() -> Result<bool, CmdError>) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match attempt().await {
                Ok(true) => return,
                last if Instant::now() > deadline => panic!(
                    "gave up waiting for {what}: {last:?}\nconsole: {:#?}\n{}",
                    self.complaints().await,
                    self.run("return document.body.innerText").await.as_str().unwrap_or_default(),
                ),
                _ => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    }

    async fn resize(&self, (width, height): (u32, u32)) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", size).await;
    }

    async fn devtools(&self, method: &str, params: Value) {
        self.command("goog/cdp/execute", json!({ "cmd": method, "params": params })).await;
    }

    /// One that only chromedriver has.
    async fn command(&self, path: &str, body: Value) -> Value {
        let request = self.site.client.post(format!("{}/{path}", self.session)).json(&body);
        let answer = request.send().await.unwrap().error_for_status().unwrap();
        answer.json::<Value>().await.unwrap()["value"].take()
    }
}
