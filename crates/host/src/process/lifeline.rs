//! What the runner and a supervisor say to each other over their socket.
//!
//! The runner sends a launch, and after it at most an [`INTERRUPT`]. The supervisor answers with a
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

/// Sends the launch, with the command's stdin: the socket has taken the supervisor's own.
pub(super) fn send_launch(
    socket: &UnixStream,
    words: &[impl AsRef<OsStr>],
    stdin: Option<OwnedFd>,
) -> io::Result<()> {
    let descriptors: Vec<_> = stdin.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty()))?;
    let words: Vec<_> = words.iter().map(|word| word.as_ref().as_bytes()).collect();
    send(socket, &words.join(&0))
}

pub(super) fn receive_launch(socket: &UnixStream) -> io::Result<(Launch, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())
    })?;
    let stdin = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    stdin.iter().try_for_each(|stdin| fcntl_setfd(stdin, FdFlags::CLOEXEC))?;
    let words = receive(socket)?;
    let words = words.split(|&byte| byte == 0).map(|word| OsStr::from_bytes(word).to_owned());
    Ok((Launch::from_words(words)?, stdin))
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
