//! The arguments of `serve`.

use std::num::NonZeroU32;

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// The host and port. Callers must send the token in $TACKROOM_TOKEN
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8700")]
    pub(crate) listen: String,
    /// The largest request body
    #[arg(long, value_name = "KIB", default_value = "1024")]
    pub(crate) max_body: NonZeroU32,
    /// The most requests a second, from all callers together
    #[arg(long, value_name = "N", default_value = "10000")]
    pub(crate) max_requests: NonZeroU32,
    /// The most messages a minute that a model must read, for each user and each conversation
    #[arg(long, value_name = "N", default_value = "120")]
    pub(crate) max_texts: NonZeroU32,
    /// How long turns under way may take after Ctrl-C or SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    pub(crate) grace: u32,
    /// Log each request's method, path, status and time
    #[arg(long)]
    pub(crate) log_requests: bool,
}
