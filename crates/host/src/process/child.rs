//! The two ways to read a running command: all at its end, or line by line.

use std::io::{self, BufRead};
use std::ops::Range;
use std::{fmt, mem};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::{OwnedWriteHalf, pipe};
use tokio::task::JoinHandle;

use super::ends::Ends;
use super::running::{Running, Stream};
use super::{Exit, lifeline};

/// What a pipe holds by default.
const CHUNK: usize = 64 << 10;

/// What a finished command left.
#[derive(Clone, Debug)]
pub struct Output {
    pub exit: Exit,
    /// Whole up to 16 MiB, and otherwise its two ends.
    pub stdout: String,
    pub stdout_cut: bool,
    /// Stdout and stderr in the order that they were read: both ends, 32 KiB in all.
    pub log: String,
}

impl Output {
    pub(super) async fn collect(mut running: Running) -> io::Result<Self> {
        running.stdin = None;
        let (mut stdout, mut log) = (Ends::data(), Ends::log());
        let (mut out, mut err) = (vec![0; CHUNK], vec![0; CHUNK]);
        loop {
            tokio::select! {
                biased;
                chunk = running.stdout.read(&mut out), if running.stdout.is_open() => {
                    let chunk = chunk?;
                    stdout.push(chunk);
                    log.push(chunk);
                }
                chunk = running.stderr.read(&mut err), if running.stderr.is_open() => log.push(chunk?),
                else => break,
            }
        }
        let exit = (&mut running.exit).await??;
        let stdout_cut = stdout.is_cut();
        Ok(Self { exit, stdout: stdout.into_text(), stdout_cut, log: log.into_text() })
    }
}

/// A running command. Dropping it ends the whole tree.
pub struct Child {
    stdin: Option<pipe::Sender>,
    stdout: Stream,
    chunk: Vec<u8>,
    unread: Range<usize>,
    line: Ends,
    stderr: JoinHandle<io::Result<String>>,
    lifeline: OwnedWriteHalf,
    exit: JoinHandle<io::Result<Exit>>,
}

impl Child {
    pub(super) fn new(running: Running) -> Self {
        let Running { stdin, stdout, mut stderr, lifeline, exit } = running;
        let stderr = tokio::spawn(async move {
            let (mut log, mut chunk) = (Ends::log(), vec![0; CHUNK]);
            while stderr.is_open() {
                log.push(stderr.read(&mut chunk).await?);
            }
            Ok(log.into_text())
        });
        let (chunk, unread, line) = (vec![0; CHUNK], 0..0, Ends::data());
        Self { stdin, stdout, chunk, unread, line, stderr, lifeline, exit }
    }

    /// The next line of stdout without its line break, or `None` once the tree is gone. Of a line
    /// over 16 MiB only the two ends are kept. Cancel-safe.
    pub async fn next_line(&mut self) -> io::Result<Option<String>> {
        loop {
            if self.unread.is_empty() {
                self.unread = 0..self.stdout.read(&mut self.chunk).await?.len();
            }
            if self.unread.is_empty() {
                return Ok((!self.line.is_empty()).then(|| self.take_line()));
            }
            let unread = &self.chunk[self.unread.clone()];
            let piece = &unread[..{ unread }.skip_until(b'\n')?];
            self.unread.start += piece.len();
            match piece.strip_suffix(b"\n") {
                Some(last) => {
                    self.line.push(last);
                    return Ok(Some(self.take_line()));
                }
                None => self.line.push(piece),
            }
        }
    }

    /// Sends SIGINT, then SIGTERM, then kills the tree, 1.5 s apart. Lines can still be read.
    pub fn interrupt(&mut self) {
        // This fails only if the supervisor has finished already.
        let _ = rustix::io::write(self.lifeline.as_ref(), lifeline::INTERRUPT);
    }

    /// Waits until the tree is gone, discarding unread stdout. Gives both ends of stderr.
    pub async fn wait(mut self) -> io::Result<(Exit, String)> {
        self.stdin = None;
        while self.stdout.is_open() {
            self.stdout.read(&mut self.chunk).await?;
        }
        Ok((self.exit.await??, self.stderr.await??))
    }

    /// Stdout and stdin of a command that was made `interactive`, once.
    pub fn take_pipes(
        &mut self,
    ) -> Option<(impl AsyncRead + Send + Unpin + use<>, impl AsyncWrite + Send + Unpin + use<>)>
    {
        let stdin = self.stdin.take()?;
        Some((self.stdout.take()?, stdin))
    }

    fn take_line(&mut self) -> String {
        mem::replace(&mut self.line, Ends::data()).into_text()
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Child").field("gone", &self.exit.is_finished()).finish_non_exhaustive()
    }
}
