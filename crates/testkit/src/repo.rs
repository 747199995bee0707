//! A real git repository in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tackroom_core::Globs;
use tackroom_host::Environment;
use tackroom_host::git::{Layout, Repository, Workspace};

use crate::Scratch;

#[derive(Debug)]
pub struct Repo {
    path: PathBuf,
    environment: Environment,
}

impl Repo {
    /// At `repo` in the scratch folder, on `main`, with `files` committed.
    pub fn new(scratch: &Scratch, files: &[(&str, &str)]) -> Self {
        let repo = Self::at(scratch, scratch.path().join("repo"));
        fs::create_dir_all(&repo.path).unwrap();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        for (path, text) in files {
            repo.write(path, text);
        }
        repo.commit();
        repo
    }

    /// The same helpers for any folder, such as a workspace.
    pub fn at(scratch: &Scratch, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), environment: scratch.environment() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    /// Commits everything.
    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        self.git(&[&identity[..], &["commit", "--quiet", "--allow-empty", "-m", "Work"]].concat());
    }

    /// What git prints, less the last newline. Panics if it fails.
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args)
    }

    /// The same for a shell script, which stops at its first failure.
    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script])
    }

    fn run(&self, program: &str, args: &[&str]) -> String {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.path).env_clear().envs(self.environment.iter());
        let output = command.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
        assert!(output.status.success(), "{program} {args:?}: {}\n{stdout}{stderr}", output.status);
        stdout.trim_end_matches('\n').to_owned()
    }

    /// The folders of a run called `id`, based on HEAD.
    pub fn layout(&self, scratch: &Scratch, id: &str) -> Layout {
        let run = scratch.state().join("runs").join(id);
        Layout {
            worktree: scratch.state().join("worktrees").join(id),
            private: run.join("git"),
            scratch: run.join("scratch"),
            branch: format!("tackroom/{id}"),
            base: tackroom_core::CommitId::new(self.git(&["rev-parse", "HEAD"])),
            copy: Globs::default(),
        }
    }

    /// A new workspace on HEAD.
    pub async fn workspace(&self, scratch: &Scratch) -> Workspace {
        let is_free = |id: &String| !scratch.state().join("runs").join(id).join("git").exists();
        let id = (1..1000).map(|number| format!("run-{number}")).find(is_free).unwrap();
        let layout = self.layout(scratch, &id);
        let repository = Repository::discover(&scratch.host(), &self.path).await.unwrap();
        Workspace::open(&repository, layout.clone(), &layout.base).await.unwrap()
    }
}
