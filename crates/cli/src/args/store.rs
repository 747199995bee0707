//! The arguments of `store`.

use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum StoreCommand {
    /// Copy the state folder's SQLite store into the Postgres database of $TACKROOM_DB
    Copy,
}
