//! The arguments of `chat`.

use clap::{Args, Subcommand};
use serde_json::{Map, Value};

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct ChatArgs {
    #[command(subcommand)]
    pub(crate) command: Option<ChatCommand>,
    #[command(flatten)]
    pub(crate) talk: TalkArgs,
}

#[derive(Debug, Args)]
pub(crate) struct TalkArgs {
    /// Say this and end, in place of reading lines from stdin. May be given several times
    #[arg(long, short, value_name = "TEXT")]
    pub(crate) message: Vec<String>,
    /// Go on with this conversation, or begin one of this id
    #[arg(long, short, value_name = "ID")]
    pub(crate) conversation: Option<String>,
    /// Who you are: an id, or a JSON object with an `id`
    #[arg(long, value_parser = tackroom_project::chat::user)]
    pub(crate) user: Option<Map<String, Value>>,
    /// Show each turn's commands, rulings and tool calls on stderr
    #[arg(long)]
    pub(crate) trace: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum ChatCommand {
    /// List the project's conversations, the last changed first
    List {
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// Print a conversation and where it stands
    Show {
        conversation: String,
        /// Print every event
        #[arg(long)]
        trace: bool,
    },
    /// Delete a conversation with its messages, trace and handovers
    Delete { conversation: String },
    /// List the conversations that wait for a person
    Handovers {
        #[arg(long)]
        queue: Option<String>,
    },
    /// Answer a user as an operator
    Reply { handover: String, text: String },
    /// Give a conversation back to the agent
    Release { handover: String },
}
