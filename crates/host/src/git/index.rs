//! An index file of our own, in which trees are put together.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};
use sha2::Sha256;
use tackroom_core::TreeId;

use super::cli::{self, Git};
use super::error::cannot;
use super::{Entry, GitError, Result};

/// One plain file that lists every path and takes nothing on trust, whatever the user's index does.
const PLAIN: &[&str] = &[
    "core.checkStat=default",
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustCtime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
];

/// The length of an object's id in hexadecimal, where the hash is SHA-256.
pub(super) const SHA256_HEX: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Index {
    git: Git,
    /// Writes no checksum, which is most of what writing a large index costs git.
    hasty: Git,
    file: PathBuf,
}

impl Index {
    pub(super) fn new(git: Git, file: PathBuf) -> Self {
        Self::at(git.settings(PLAIN), file)
    }

    fn at(git: Git, file: PathBuf) -> Self {
        let git = git.var("GIT_INDEX_FILE", &file);
        Self { hasty: git.clone().settings(&["index.skipHash=true"]), git, file }
    }

    pub(super) fn git(&self) -> &Git {
        &self.git
    }

    /// Holds `tree` and forgets all that it knew about the files.
    pub(super) async fn load(&self, tree: &str) -> Result<()> {
        self.git.call("read-tree").arg(tree).run().await.map(drop)
    }

    /// Holds `tree`, and still knows the files whose entries stay the same.
    pub(super) async fn switch(&self, tree: &TreeId) -> Result<()> {
        self.git.call("read-tree --reset").arg(tree.as_str()).run().await.map(drop)
    }

    /// Takes the content of these files from the work tree. No ignore rule applies.
    pub(super) async fn add(&self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let call = self.hasty.call("update-index --add --replace --remove -z --stdin");
        let warnings = cli::text(&call.input(cli::terminated(paths)).exiting(&[0]).await?.stderr);
        // Git only warns of a name that it reserves, such as `.GIT`, and leaves the file out.
        match warnings.lines().find(|line| line.starts_with("Ignoring path ")) {
            Some(line) => {
                Err(GitError::Unstorable { dir: self.git.dir().to_owned(), message: line.into() })
            }
            None => Ok(()),
        }
    }

    pub(super) async fn remove(&self, paths: &[PathBuf]) -> Result<()> {
        self.feed("update-index --force-remove -z --stdin", cli::terminated(paths)).await
    }

    pub(super) async fn put(&self, entries: &[Entry]) -> Result<()> {
        let record = |entry: &Entry| {
            let fields = format!("{} {}\t", entry.mode.octal(), entry.id);
            [fields.as_bytes(), cli::bytes(&entry.path), b"\0"].concat()
        };
        self.feed("update-index -z --index-info", entries.iter().flat_map(record).collect()).await
    }

    /// Writes these files into the work tree, through whatever stands in their way.
    pub(super) async fn check_out(&self, paths: &[PathBuf]) -> Result<()> {
        self.feed("checkout-index --force --index -z --stdin", cli::terminated(paths)).await
    }

    async fn feed(&self, subcommand: &'static str, input: Vec<u8>) -> Result<()> {
        if !input.is_empty() {
            self.hasty.call(subcommand).input(input).run().await?;
        }
        Ok(())
    }

    pub(super) async fn write_tree(&self) -> Result<TreeId> {
        // A partial clone need not fetch a file just to name it.
        Ok(TreeId::new(self.hasty.call("write-tree --missing-ok").text().await?))
    }

    /// The copy has its checksum, since tools built on older versions of libgit2 insist on one.
    pub(super) fn copy_to(&self, file: &Path, id_length: usize) -> Result<Self> {
        let copy = || {
            let mut content = fs::read(&self.file)?;
            content.truncate(content.len().saturating_sub(id_length / 2));
            let mut copy = File::create(file)?;
            copy.write_all(&content)?;
            copy.write_all(&checksum(&content, id_length))?;
            // Git reads an index's own time to tell which of its entries are too fresh to trust.
            copy.set_modified(fs::metadata(&self.file)?.modified()?)
        };
        copy().map_err(cannot("write", file))?;
        Ok(Self::at(self.git.clone(), file.to_owned()))
    }
}

/// What an index ends with. `id_length` is that of an id in hexadecimal, which tells the hash in use.
pub(super) fn checksum(content: &[u8], id_length: usize) -> Vec<u8> {
    match id_length {
        SHA256_HEX => Sha256::digest(content).to_vec(),
        _ => Sha1::digest(content).to_vec(),
    }
}
