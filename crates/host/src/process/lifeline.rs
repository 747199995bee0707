//! What the runner and a supervisor say to each other.
//!
//! A command begins with its [`Descriptors`], the first of which is a socket of its own. Over that
//! the runner sends a launch, and after it at most an [`INTERRUPT`]. The supervisor answers with a
//! [`Start`], and with an exit once the tree is gone.

use std::ffi::OsStr;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use super::Launch;

pub(super) const INTERRUPT: &[u8] = b"i";

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Start {
    Running { group: i32 },
    Failed { errno: Option<i32>, message: String },
}

/// The supervisor's end of a command's lifeline, and the command's ends of its pipes.
pub(super) struct Descriptors {
    pub(super) lifeline: UnixStream,
    pub(super) pipes: Pipes,
}

pub(super) struct Pipes {
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
    pub(super) stdin: Option<OwnedFd>,
}

pub(super) fn send_descriptors(desk: &UnixStream, descriptors: &Descriptors) -> io::Result<()> {
    let Descriptors { lifeline, pipes: Pipes { stdout, stderr, stdin } } = descriptors;
    let mut all = vec![lifeline.as_fd(), stdout.as_fd(), stderr.as_fd()];
    all.extend(stdin.iter().map(AsFd::as_fd));
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&all));
    retry_on_intr(|| sendmsg(desk, &[IoSlice::new(&[0])], &mut control, SendFlags::empty()))?;
    Ok(())
}

/// `None` once the runner has let go.
pub(super) fn receive_descriptors(desk: &UnixStream) -> io::Result<Option<Descriptors>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        recvmsg(desk, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())
    })?;
    let Some(RecvAncillaryMessage::ScmRights(all)) = control.drain().next() else {
        return Ok(None);
    };
    let all: Vec<_> = all.collect();
    all.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    let mut all = all.into_iter();
    let mut sort = || {
        let lifeline = all.next()?.into();
        let pipes = Pipes { stdout: all.next()?, stderr: all.next()?, stdin: all.next() };
        Some(Descriptors { lifeline, pipes })
    };
    Ok(sort())
}

pub(super) fn send_launch(socket: &UnixStream, words: &[impl AsRef<OsStr>]) -> io::Result<()> {
    let words: Vec<_> = words.iter().map(|word| word.as_ref().as_bytes()).collect();
    send(socket, &words.join(&0))
}

pub(super) fn receive_launch(socket: &UnixStream) -> io::Result<Launch> {
    let words = receive(socket)?;
    Launch::from_words(
        words.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned()),
    )
}

pub(super) fn send_start(socket: &UnixStream, start: &Start) -> io::Result<()> {
    send(socket, &serde_json::to_vec(start)?)
}

pub(super) fn receive_start(socket: &UnixStream) -> io::Result<Start> {
    Ok(serde_json::from_slice(&receive(socket)?)?)
}

fn send(mut socket: &UnixStream, message: &[u8]) -> io::Result<()> {
    socket.write_all(&[&message.len().to_ne_bytes(), message].concat())
}

fn receive(mut socket: &UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut message = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut message)?;
    Ok(message)
}
