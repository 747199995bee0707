//! Temporal's real development server on a free port of 127.0.0.1, which is gone when the test is.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::Scratch;

/// Its input ends when the test drops the server, or dies in any way.
const KEEPER: &str = r#"temporal "$@" < /dev/null & read -r _; kill -9 $!; rm -rf "$HOME""#;

/// With no pages it asks nobody for news, and with no file it keeps everything in memory.
const SERVER: &str = "server start-dev --headless --ip 127.0.0.1 --log-level error --port";

const STARTING: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Temporal {
    address: String,
    keeper: Child,
    scratch: Scratch,
}

impl Temporal {
    /// The one that all tests of this process share. Each should use a task queue of its own.
    pub fn shared() -> &'static Self {
        static SERVER: LazyLock<Temporal> = LazyLock::new(Temporal::start);
        &SERVER
    }

    pub fn start() -> Self {
        // Another process may take the port before the server does.
        (0..3).find_map(|_| Self::on_a_free_port()).expect("Temporal starts")
    }

    fn on_a_free_port() -> Option<Self> {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (scratch, port) = (Scratch::new(), address.port().to_string());
        let mut keeper = command("/bin/sh", &scratch);
        keeper.args(["-c", KEEPER, "sh"]).args(SERVER.split(' ')).arg(port).process_group(0);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let server =
            Self { address: address.to_string(), keeper: keeper.spawn().unwrap(), scratch };
        let began = Instant::now();
        while server.ask(&["workflow", "count"]).is_err() {
            if began.elapsed() > STARTING {
                return None;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Some(server)
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// What the `temporal` command prints, or all that it says if it fails.
    pub fn ask(&self, args: &[&str]) -> Result<String, String> {
        let mut temporal = command("temporal", &self.scratch);
        let output = temporal.args(args).args(["--address", &self.address]).output();
        let output = output.expect("`temporal` is on PATH");
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        if output.status.success() { Ok(stdout.into()) } else { Err(format!("{stdout}{stderr}")) }
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.keeper.wait().ok();
    }
}

fn command(program: &str, scratch: &Scratch) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(scratch.environment().iter()).env("HOME", scratch.path());
    command.env("TEMPORAL_VERSION_CHECK_DISABLED", "1").stdin(Stdio::null());
    command
}
