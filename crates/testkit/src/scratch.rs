//! A temporary folder with a home and a state folder of its own, and processes that see no other.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tackroom_host::{Environment, Host, Sandbox, Shell, Site, hidden_role};
use tempfile::TempDir;

const GIT_CONFIG: &str = "\
[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
[maintenance]
auto = false
";

/// A test binary has no `main` of ours, so this is how it acts as its own supervisor.
#[ctor::ctor(unsafe)]
fn play_hidden_role() {
    let args: Vec<OsString> = std::env::args_os().collect();
    if let Some(exit) = hidden_role(&args) {
        let code = (0..=u8::MAX).find(|&code| ExitCode::from(code) == exit);
        std::process::exit(code.map_or(1, i32::from));
    }
}

/// Removed when dropped.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _dir: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = TempDir::with_prefix("tackroom-").unwrap();
        let scratch = Self { path: dir.path().canonicalize().unwrap(), _dir: dir };
        for folder in ["home", "state", "tmp"] {
            fs::create_dir(scratch.path.join(folder)).unwrap();
        }
        fs::write(scratch.home().join(".gitconfig"), GIT_CONFIG).unwrap();
        scratch
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    pub fn state(&self) -> PathBuf {
        self.path.join("state")
    }

    /// Nothing of the real environment but PATH, and where rustup and pyenv keep their toolchains.
    pub fn environment(&self) -> Environment {
        let real_home = std::env::home_dir().unwrap_or_default();
        let toolchains = [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")]
            .map(|(name, folder)| (name, real_home.join(folder).into_os_string()))
            .into_iter()
            .filter(|(_, folder)| Path::new(folder).is_dir());
        let inherited = ["PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_ROOT", "PYENV_VERSION"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        (toolchains.chain(inherited).collect::<Environment>())
            .with("HOME", self.home())
            .with("TMPDIR", self.path.join("tmp"))
            .with("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn host(&self) -> Host {
        Host::new(self.environment(), std::env::current_exe().unwrap())
    }

    /// A shell in `workspace`, for the checkout at `repo`. It is sandboxed wherever that can be done.
    pub fn shell(&self, workspace: &Path) -> Shell {
        self.shell_on(&self.host(), workspace)
    }

    /// As [`Self::shell`], for a host with more in its environment.
    pub fn shell_on(&self, host: &Host, workspace: &Path) -> Shell {
        let site = Site {
            workspace,
            checkout: &self.path.join("repo"),
            state: &self.state(),
            scratch: &self.state().join("runs/test/scratch"),
            sandbox: &Sandbox::probe().map_or(Sandbox::Off, |_| Sandbox::default()),
        };
        Shell::new(host, site).unwrap()
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}
