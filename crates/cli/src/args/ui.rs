//! The arguments of `ui`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct UiArgs {
    /// The port on 127.0.0.1; 0 takes any [default: 8710, or any if that is taken]
    #[arg(long, value_name = "N")]
    pub(crate) port: Option<u16>,
    /// Only print the link, and open no browser
    #[arg(long)]
    pub(crate) no_open: bool,
}
