//! The pages of `tackroom ui`: rendered here, from the same library functions that the CLI calls.

mod address;
mod assets;
mod chat;
mod diff;
mod evals;
mod guard;
mod page;
mod paging;
mod parts;
mod prefix;
mod problem;
mod runs;
mod text;
mod trace;
mod transcripts;

use std::sync::Arc;
use std::time::Duration;

use axum::routing::get;
use axum::{Router, middleware};
use tackroom_project::transcripts::Library;
use tackroom_project::{Machine, Runs};
use tokio::runtime::Handle;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use self::address::Address;
pub use self::evals::eval_report;
pub use self::guard::Secrets;
use self::page::{Page, Section};
use self::paging::Paged;
use self::problem::Problem;
pub use self::runs::export as export_html;
use self::text::Text;
use crate::Listener;
use crate::refusal::Code;

/// How long requests under way may take once the server is asked to stop.
const GRACE: Duration = Duration::from_secs(5);

type Result<T, E = Problem> = std::result::Result<T, E>;

/// What every page has at hand.
#[derive(Clone, Debug)]
pub struct Ui {
    runs: Arc<Runs>,
    library: Arc<Library>,
    /// The chat pages open their project from it.
    machine: Machine,
    /// Cancelled when the server is asked to stop.
    stop: CancellationToken,
    /// Read by all work that may outlive its request, so that the server can wait for it.
    busy: Arc<RwLock<()>>,
}

impl Ui {
    pub fn new(runs: Runs, library: Library, machine: Machine, stop: CancellationToken) -> Self {
        Self { runs: runs.into(), library: library.into(), machine, stop, busy: Arc::default() }
    }

    /// Serves until asked to stop, and until every run that a page set going has come to rest.
    pub async fn serve(self, listener: Listener, secrets: Secrets) {
        let pages = Router::new()
            .route("/", get(runs::list))
            .merge(assets::routes())
            .nest("/runs", runs::routes())
            .nest("/evals", evals::routes())
            .nest("/transcripts", transcripts::routes())
            .nest("/chat", chat::routes())
            .fallback(async || Problem::not_found("There is no page at this address."))
            .method_not_allowed_fallback(async || {
                Problem::new(Code::MethodNotAllowed, "This address is not for such a request.")
            })
            .with_state(self.clone())
            .layer(middleware::map_response(problem::dress));
        // The guard takes the prefix off, so it must come before any routing.
        let guard = middleware::from_fn_with_state(Arc::new(secrets), guard::pass);
        let router = Router::new().fallback_service(pages).layer(guard);
        let overdue = async {
            self.stop.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            () = listener.serve(router, &self.stop) => {}
            () = overdue => {}
        }
        let _idle = self.busy.write().await;
        if let Some(runs) = Arc::into_inner(self.runs) {
            runs.close().await;
        }
    }

    /// Does `work` on a thread of its own, where it may block and need not be `Send`. It is
    /// finished even if the browser goes away.
    fn aside<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: AsyncFnOnce(&Runs) -> Result<T> + Send + 'static,
    {
        let (runs, runtime) = (self.runs.clone(), Handle::current());
        let busy = self.busy.clone().try_read_owned();
        let task = tokio::task::spawn_blocking(move || {
            let _busy = busy.map_err(|_| Problem::internal("tackroom ui is stopping"))?;
            runtime.block_on(work(&runs))
        });
        async { task.await.map_err(Problem::internal)? }
    }
}
