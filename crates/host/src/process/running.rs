//! The runner's side of a supervised command: its pipes, its lifeline and its end.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::lifeline::{self, Descriptors, Pipes, Start};
use super::pool::{Pool, Supervisor};
use super::{Exit, Launch};

pub(super) type Listener = Arc<dyn Fn() + Send + Sync>;

pub(super) enum Input {
    Nothing,
    Bytes(Vec<u8>),
    Interactive,
}

pub(super) struct Running {
    pub(super) stdin: Option<pipe::Sender>,
    pub(super) stdout: Stream,
    pub(super) stderr: Stream,
    /// Dropping it tells the supervisor to kill the tree.
    pub(super) lifeline: OwnedWriteHalf,
    /// Finishes when the tree is gone.
    pub(super) exit: JoinHandle<io::Result<Exit>>,
}

impl Running {
    /// Blocks, as any spawn does, until the program has been executed. `alive` is kept until the
    /// tree is gone, even if everything returned here is dropped.
    pub(super) fn start(
        pool: Arc<Pool>,
        launch: &Launch,
        input: Input,
        listener: Option<Listener>,
        alive: Option<watch::Receiver<()>>,
    ) -> io::Result<Self> {
        let words = launch.to_words()?;
        let unsupervised = |error: io::Error| {
            launch.failed(&io::Error::other(format!("its supervisor failed: {error}")))
        };
        let gone = CancellationToken::new();
        let (stdout, far_stdout) = Stream::open(&gone, listener.clone())?;
        let (stderr, far_stderr) = Stream::open(&gone, listener)?;
        let (reader, writer) =
            (!matches!(input, Input::Nothing)).then(io::pipe).transpose()?.unzip();
        let pipes = Pipes { stdout: far_stdout, stderr: far_stderr, stdin: reader.map(Into::into) };
        let (socket, lifeline) = UnixStream::pair()?;
        let supervisor = pool.engage(Descriptors { lifeline, pipes }).map_err(unsupervised)?;
        let start =
            lifeline::send_launch(&socket, &words).and_then(|()| lifeline::receive_start(&socket));
        let group = match start {
            Ok(Start::Running { group }) => Pid::from_raw(group),
            Ok(Start::Failed { errno, message }) => {
                pool.release(supervisor);
                let error = errno.map_or(io::Error::other(message), io::Error::from_raw_os_error);
                return Err(launch.failed(&error));
            }
            Err(error) => {
                supervisor.dismiss()?;
                return Err(unsupervised(error));
            }
        };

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
            await_end(&pool, supervisor, reports, group).await
        });
        Ok(Self { stdin, stdout, stderr, lifeline, exit })
    }
}

async fn await_end(
    pool: &Pool,
    supervisor: Supervisor,
    mut reports: OwnedReadHalf,
    group: Option<Pid>,
) -> io::Result<Exit> {
    let mut report = Vec::new();
    // An interrupt that came too late to be read resets the connection, after the report.
    let _ = reports.read_to_end(&mut report).await;
    if let Ok(exit) = serde_json::from_slice(&report) {
        pool.release(supervisor);
        return Ok(exit);
    }
    // Somebody killed the supervisor. Of its tree, only the group can still be found.
    let _ = group.map(|group| kill_process_group(group, Signal::KILL));
    let status = supervisor.dismiss()?;
    Err(io::Error::other(format!("the command's supervisor ended before it did ({status})")))
}

/// An output pipe that ends with the tree, even if some process outside the tree holds it open.
pub(super) struct Stream {
    pipe: Option<pipe::Receiver>,
    gone: CancellationToken,
    listener: Option<Listener>,
}

impl Stream {
    /// A new pipe, and the end that the command writes to.
    fn open(gone: &CancellationToken, listener: Option<Listener>) -> io::Result<(Self, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        let pipe = Some(pipe::Receiver::from_owned_fd(reader.into())?);
        Ok((Self { pipe, gone: gone.clone(), listener }, writer.into()))
    }

    pub(super) fn is_open(&self) -> bool {
        self.pipe.is_some()
    }

    pub(super) fn take(&mut self) -> Option<pipe::Receiver> {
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
