//! The arguments of `chat`.

use clap::{Args, Subcommand, value_parser};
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
        /// The most conversations to list
        #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Print a conversation and where it stands
    Show {
        /// Its id, as `chat list` shows it
        conversation: String,
        /// Print every event
        #[arg(long)]
        trace: bool,
    },
    /// Delete a conversation with its messages, trace and handovers
    Delete {
        /// Its id, as `chat list` shows it
        conversation: String,
    },
    /// List the conversations that wait for a person
    Handovers {
        /// Only those of this queue
        #[arg(long, value_name = "NAME")]
        queue: Option<String>,
    },
    /// Answer a user as an operator
    Reply {
        /// A handover's id, as `chat handovers` shows it
        handover: String,
        /// What to tell the user
        text: String,
    },
    /// Give a conversation back to the agent
    Release {
        /// A handover's id, as `chat handovers` shows it
        handover: String,
    },
}
