//! Sets up the runtime that a command's work needs.

use tokio::runtime::Builder;

pub(crate) fn on_one_thread<T>(work: impl AsyncFnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    on(Builder::new_current_thread, work)
}

/// For servers.
pub(crate) fn on_all_cores<T>(work: impl AsyncFnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    on(Builder::new_multi_thread, work)
}

/// Inlined, the largest command's future would lie in the frame of every command, and touching
/// that much stack is a tenth of a hook's time.
#[inline(never)]
fn on<T>(
    builder: fn() -> Builder,
    work: impl AsyncFnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let runtime = builder().enable_all().build()?;
    let result = runtime.block_on(Box::pin(work()));
    // A search that was interrupted is not worth waiting for.
    runtime.shutdown_background();
    result
}
