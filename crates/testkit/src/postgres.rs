//! A real Postgres server on a free port of 127.0.0.1, which is gone when the test is.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Of the user `tester`, who owns every database.
pub const POSTGRES_PASSWORD: &str = "tw1lit-Harbour";

/// Postgres refuses to run as root.
const NOBODY: u32 = 65534;

/// Below the ports that the kernel hands out, so that none is taken while its server is stopped.
const PORTS: std::ops::Range<u16> = 10_000..32_000;

/// Text sorts by the rules of a language, as on most servers, and not by bytes as in SQLite.
const INITDB: &str = "--pgdata=data --username=tester --auth=password --pwfile=password --no-sync \
                      --encoding=UTF8 --locale=C --locale-provider=icu --icu-locale=en-US";

/// Without `fsync`, commits still outlive the server, though not the machine.
const SETTINGS: &str = "listen_addresses = '127.0.0.1'
unix_socket_directories = ''
shared_buffers = 16MB
dynamic_shared_memory_type = mmap
fsync = off
";

/// Its input ends when the test drops the server, or dies in any way.
const KEEPER: &str = r#"read -r _; "$1" stop --pgdata=data --mode=immediate; rm -rf "$PWD""#;

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    let found = Command::new("pg_config").arg("--bindir").output();
    String::from_utf8(found.expect("Postgres 15 or later is installed").stdout)
        .unwrap()
        .trim()
        .into()
});

#[derive(Debug)]
pub struct Postgres {
    dir: PathBuf,
    port: u16,
    keeper: Child,
}

impl Postgres {
    pub fn start() -> Self {
        // Not in TMPDIR, which the server's user may be unable to enter.
        let dir = tempfile::TempDir::with_prefix_in("tackroom-pg-", "/tmp").unwrap().keep();
        if dir.metadata().unwrap().uid() == 0 {
            chown(&dir, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut keeper = command(&dir, "/bin/sh".into());
        keeper.args(["-c", KEEPER, "sh"]).arg(PROGRAMS.join("pg_ctl")).process_group(0);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut server = Self { keeper: keeper.spawn().unwrap(), dir, port: 0 };

        server.write("password", POSTGRES_PASSWORD);
        server.run("initdb", INITDB.split_whitespace()).unwrap();
        server.write("data/postgresql.conf", SETTINGS);
        for _ in 0..10 {
            server.port = fastrand::u16(PORTS);
            if server.listen().is_ok() {
                return server;
            }
        }
        panic!("Postgres did not start:\n{}", server.log())
    }

    /// The URL of an empty database, on a server that all tests of this process share.
    pub fn new_database() -> String {
        static SERVER: LazyLock<Postgres> = LazyLock::new(Postgres::start);
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", MADE.fetch_add(1, Ordering::Relaxed));
        SERVER.sql(&format!("CREATE DATABASE {name}"));
        SERVER.url_of(&name)
    }

    pub fn url(&self) -> String {
        self.url_of("postgres")
    }

    pub fn url_of(&self, database: &str) -> String {
        format!("postgres://tester:{POSTGRES_PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    /// Runs `sql` in the database of [`Self::url`]. Gives a line a row, with `|` between columns.
    pub fn sql(&self, sql: &str) -> String {
        self.run("psql", ["--no-psqlrc", "-qAt", "--command", sql, &self.url()]).unwrap()
    }

    /// Ends the server as a crash would: no connection is told, and no transaction is finished.
    pub fn stop(&self) {
        self.run("pg_ctl", ["stop", "--pgdata=data", "--mode=immediate"]).unwrap();
    }

    /// Stops it if it runs, and returns when it takes connections again, at the same address.
    pub fn restart(&self) {
        if self.dir.join("data/postmaster.pid").exists() {
            self.stop();
        }
        self.listen().unwrap_or_else(|why| panic!("{why}{}", self.log()));
    }

    /// Writes a file that only the server can read. Its settings are in `data/`.
    pub fn write(&self, path: &str, content: &str) {
        let (path, owner) = (self.dir.join(path), self.dir.metadata().unwrap());
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(owner.uid()), None).unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.dir.join("log")).unwrap_or_default()
    }

    fn listen(&self) -> Result<String, String> {
        let port = format!("--options=-p{}", self.port);
        self.run("pg_ctl", ["start", "--pgdata=data", "--log=log", &port])
    }

    fn run<'a>(
        &self,
        program: &str,
        args: impl IntoIterator<Item = &'a str>,
    ) -> Result<String, String> {
        let output = command(&self.dir, PROGRAMS.join(program)).args(args).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.keeper.wait().ok();
    }
}

/// Runs in `dir` as its owner.
fn command(dir: &Path, program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.current_dir(dir).env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    if dir.metadata().unwrap().uid() == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
