//! The runner's side of a supervised command: its pipes, its lifeline and its end.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::lifeline::{self, Start};
use super::{Exit, Launch};
use crate::role::OwnProgram;

pub(super) type Listener = Arc<dyn Fn() + Send + Sync>;

pub(super) enum Input {
    Nothing,
    Bytes(Vec<u8>),
    Interactive,
}

pub(super) struct Running {
    pub(super) stdin: Option<pipe::Sender>,
    pub(super) stdout: Stream<ChildStdout>,
    pub(super) stderr: Stream<ChildStderr>,
    /// Dropping it tells the supervisor to kill the tree.
    pub(super) lifeline: OwnedWriteHalf,
    /// Finishes when the tree is gone.
    pub(super) exit: JoinHandle<io::Result<Exit>>,
}

impl Running {
    /// Blocks, as any spawn does, until the program has been executed. `alive` is kept until the
    /// tree is gone, even if everything returned here is dropped.
    pub(super) fn start(
        own_program: &OwnProgram,
        launch: &Launch,
        input: Input,
        listener: Option<Listener>,
        alive: Option<watch::Receiver<()>>,
    ) -> io::Result<Self> {
        let words = launch.to_words()?;
        let unsupervised = |error: io::Error| {
            launch.failed(&io::Error::other(format!("its supervisor failed: {error}")))
        };
        let (socket, far_end) = UnixStream::pair()?;
        let mut supervisor = tokio::process::Command::from(own_program.supervisor())
            .stdin(OwnedFd::from(far_end))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(unsupervised)?;
        let (reader, writer) =
            (!matches!(input, Input::Nothing)).then(io::pipe).transpose()?.unzip();
        let start = lifeline::send_launch(&socket, &words, reader.map(Into::into))
            .and_then(|()| lifeline::receive_start(&socket));
        let group = match start.map_err(unsupervised)? {
            Start::Running { group } => Pid::from_raw(group),
            Start::Failed { errno, message } => {
                let error = errno.map_or(io::Error::other(message), io::Error::from_raw_os_error);
                return Err(launch.failed(&error));
            }
        };

        let gone = CancellationToken::new();
        let stdout = Stream::new(supervisor.stdout.take(), &gone, listener.clone());
        let stderr = Stream::new(supervisor.stderr.take(), &gone, listener);
        let mut stdin =
            writer.map(|writer| pipe::Sender::from_owned_fd(writer.into())).transpose()?;
        if let Input::Bytes(bytes) = input
            && let Some(mut stdin) = stdin.take()
        {
            // A write fails only if the command has stopped reading, which is its right.
            let feed = async move { stdin.write_all(&bytes).await };
            tokio::spawn(gone.clone().run_until_cancelled_owned(feed));
        }
        socket.set_nonblocking(true)?;
        let (reports, lifeline) = tokio::net::UnixStream::from_std(socket)?.into_split();
        let exit = tokio::spawn(async move {
            let _until_gone = (gone.drop_guard(), alive);
            await_end(supervisor, reports, group).await
        });
        Ok(Self { stdin, stdout, stderr, lifeline, exit })
    }
}

async fn await_end(
    mut supervisor: tokio::process::Child,
    mut reports: OwnedReadHalf,
    group: Option<Pid>,
) -> io::Result<Exit> {
    let mut report = Vec::new();
    // An interrupt that came too late to be read resets the connection, after the report.
    let _ = reports.read_to_end(&mut report).await;
    let status = supervisor.wait().await?;
    serde_json::from_slice(&report).map_err(|_| {
        // Somebody killed the supervisor. Of its tree, only the group can still be found.
        let _ = group.map(|group| kill_process_group(group, Signal::KILL));
        io::Error::other(format!("the command's supervisor ended before it did ({status})"))
    })
}

/// An output pipe that ends with the tree, even if some process outside the tree holds it open.
pub(super) struct Stream<R> {
    pipe: Option<R>,
    gone: CancellationToken,
    listener: Option<Listener>,
}

impl<R: AsyncRead + AsFd + Unpin> Stream<R> {
    fn new(pipe: Option<R>, gone: &CancellationToken, listener: Option<Listener>) -> Self {
        Self { pipe, gone: gone.clone(), listener }
    }

    pub(super) fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub(super) fn take(&mut self) -> Option<R> {
        self.pipe.take()
    }

    /// The next bytes, or none at the end. Cancel-safe.
    pub(super) async fn read<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let Some(pipe) = &mut self.pipe else { return Ok(&[]) };
        let length = tokio::select! {
            biased;
            read = pipe.read(buffer) => read?,
            // The runtime may not yet have heard of the last bytes, so ask the pipe itself.
            () = self.gone.cancelled() => match rustix::io::read(&*pipe, &mut *buffer) {
                Err(Errno::AGAIN) => 0,
                read => read?,
            },
        };
        if length == 0 {
            self.pipe = None;
        } else if let Some(listener) = &self.listener {
            listener();
        }
        Ok(&buffer[..length])
    }
}
