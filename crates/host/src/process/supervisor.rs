//! The process between the runner and a command. It starts the command and is the last to go.
//!
//! It has one command at a time, so every process that it inherits belongs to that command.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

use super::lifeline::{self, Descriptors, Pipes, Start};
use super::tree::Tree;
use super::{Exit, Launch};

/// The time that a command gets to obey one signal before the next, harsher one.
const GRACE: Duration = Duration::from_millis(1500);

pub(crate) fn run() -> io::Result<()> {
    // Out of reach of the terminal and of whatever is sent to the runner's process group.
    rustix::process::setsid()?;
    let signals = Signals::catch()?;
    Tree::adopt_orphans()?;
    // Its memory may still hold the keys of an earlier command.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let desk = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        let [called, signalled] = readable([&desk, &signals.wake], None)?;
        if signalled && signals.ask_to_end()? {
            return Ok(());
        }
        if called {
            let Some(descriptors) = lifeline::receive_descriptors(&desk)? else { return Ok(()) };
            supervise(descriptors, &desk, &signals)?;
        }
    }
}

fn supervise(descriptors: Descriptors, desk: &UnixStream, signals: &Signals) -> io::Result<()> {
    let Descriptors { lifeline: socket, pipes } = descriptors;
    let launch = lifeline::receive_launch(&socket)?;
    let refuse = |error: io::Error| {
        let failed = Start::Failed { errno: error.raw_os_error(), message: error.to_string() };
        lifeline::send_start(&socket, &failed)
    };
    let held = match launch.hold.as_ref().map(|hold| hold.take()).transpose() {
        Ok(held) => held,
        Err(error) => return refuse(error),
    };
    // Had the runner died before the hold was taken, a new owner might be at work by now.
    if readable([&socket], Some(Instant::now()))? == [true] {
        return Ok(());
    }
    let mut tree = match start(&launch, pipes) {
        Ok(tree) => tree,
        Err(error) => return refuse(error),
    };
    let running = Start::Running { group: tree.leader().as_raw_pid() };
    let exit = lifeline::send_start(&socket, &running)
        .and_then(|()| watch(&mut tree, &socket, signals, launch.timeout));
    let is_gone = tree.end();
    drop(held);
    if !is_gone || signals.end.load(Ordering::SeqCst) {
        // Before the report, so that the runner cannot hand over a command that would be lost.
        desk.shutdown(Shutdown::Both)?;
    }
    (&socket).write_all(&serde_json::to_vec(&exit?)?)
}

fn start(launch: &Launch, Pipes { stdout, stderr, stdin }: Pipes) -> io::Result<Tree> {
    let stdin = stdin.map_or_else(Stdio::null, Stdio::from);
    // Landlock confines a thread and what that starts. With a thread to spare, the supervisor
    // stays outside, where the command cannot signal it.
    let spawn =
        || launch.prepare()?.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn();
    let spawned = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, spawn)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    Ok(Tree::new(Pid::from_child(&spawned?)))
}

/// Returns when the command has ended, or must be killed.
fn watch(
    tree: &mut Tree,
    mut socket: &UnixStream,
    signals: &Signals,
    timeout: Option<Duration>,
) -> io::Result<Exit> {
    const KILLED: Exit = Exit::Signal(Signal::KILL.as_raw());
    // Running out of time and being interrupted both lead up this ladder, a rung at each `due`.
    let mut ladder = [Signal::INT, Signal::TERM].into_iter();
    let mut due = timeout.and_then(|limit| Instant::now().checked_add(limit));
    let mut timed_out = false;
    let mut stopping = false;
    let exit = loop {
        if let Some(exit) = tree.reap() {
            break exit;
        }
        if due.is_some_and(|due| due <= Instant::now()) {
            timed_out |= !stopping;
            stopping = true;
            let Some(signal) = ladder.next() else { break KILLED };
            tree.signal(signal);
            due = Some(Instant::now() + GRACE);
        }
        let [told, signalled] = readable([socket, &signals.wake], due)?;
        if signalled && signals.ask_to_end()? {
            break KILLED;
        }
        if told {
            if !matches!(socket.read(&mut [0]), Ok(1)) {
                break KILLED;
            }
            if !std::mem::replace(&mut stopping, true) {
                due = Some(Instant::now());
            }
        }
    };
    Ok(if timed_out { Exit::TimedOut } else { exit })
}

/// Waits until one of the sockets can be read or is closed, or `until` has come.
fn readable<const N: usize>(
    sockets: [&UnixStream; N],
    until: Option<Instant>,
) -> Result<[bool; N], Errno> {
    // Not every system takes a wait of any length, and the caller looks at the clock anyway.
    const LONGEST: Duration = Duration::from_secs(3600);
    let mut polled = sockets.map(|socket| PollFd::new(socket, PollFlags::IN));
    retry_on_intr(|| {
        let left = until.map(|until| until.saturating_duration_since(Instant::now()).min(LONGEST));
        poll(&mut polled, left.and_then(|left| Timespec::try_from(left).ok()).as_ref())
    })?;
    Ok(polled.map(|socket| !socket.revents().is_empty()))
}

/// Signals, as something to poll, so that a plain `kill` of the supervisor ends its tree too.
struct Signals {
    wake: UnixStream,
    end: Arc<AtomicBool>,
}

impl Signals {
    fn catch() -> io::Result<Self> {
        const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
        let (wake, waker) = UnixStream::pair()?;
        let end = Arc::default();
        // SIGPIPE must wake nobody: writing to a closed `waker` would raise it again, for ever.
        for signal in ENDING.into_iter().chain([SIGPIPE]) {
            signal_hook::flag::register(signal, Arc::clone(&end))?;
        }
        for signal in ENDING.into_iter().chain([SIGCHLD]) {
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Self { wake, end })
    }

    fn ask_to_end(&self) -> io::Result<bool> {
        retry_on_intr(|| rustix::io::read(&self.wake, &mut [0; 64]))?;
        Ok(self.end.load(Ordering::SeqCst))
    }
}
