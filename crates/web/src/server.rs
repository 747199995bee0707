//! Accepts connections, and lets the requests under way finish when asked to stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// How long a connection may go without a whole request head. Load balancers keep idle connections
/// for 60 s, and must be the ones to close them.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_CONNECTIONS: u64 = 10_000;

/// Each connection may lead to one to a model and one to a backend.
const FILES_PER_CONNECTION: u64 = 3;

/// A port that is ours. Connections wait in the kernel until [`Self::serve`].
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// `address` is `HOST:PORT`. Port 0 takes any free one.
    pub async fn bind(address: &str) -> io::Result<Self> {
        // Of the addresses of `localhost`, 127.0.0.1 is the one that every client tries.
        let address = (lookup_host(address).await?.min_by_key(SocketAddr::is_ipv6))
            .ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let socket = socket.listen(4096)?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns once `stop` is cancelled and every request under way has its answer.
    pub(crate) async fn serve(self, router: Router, stop: &CancellationToken) {
        let room = room_for_connections();
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.socket.accept(), if connections.len() < room => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(attend(stream, router.clone(), stop.child_token()))),
                    // The client gave up, or the system has run out of something for now.
                    Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                },
            }
        }
        drop(self.socket);
        while connections.join_next().await.is_some() {}
    }
}

async fn attend(stream: TcpStream, router: Router, stop: CancellationToken) {
    stream.set_nodelay(true).ok();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    // An error here is the client's, and nobody is left to tell.
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

/// Asks for more open files than the usual 1,024, and says how many connections fit in what we get.
fn room_for_connections() -> usize {
    let wanted = MAX_CONNECTIONS * FILES_PER_CONNECTION;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(maximum.unwrap_or(wanted).min(wanted));
        setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted);
    (files / FILES_PER_CONNECTION).max(1) as usize
}
